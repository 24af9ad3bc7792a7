"""Whole files in, result folders out."""
