"""Selecting nuclei in the views, and correcting the result there."""
