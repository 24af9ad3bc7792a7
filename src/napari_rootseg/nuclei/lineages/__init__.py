"""Nuclei that last, followed through their divisions."""
