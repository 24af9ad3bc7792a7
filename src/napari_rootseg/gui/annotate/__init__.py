"""Marking nuclei as spheres."""
