"""Roots in MRI scans."""
