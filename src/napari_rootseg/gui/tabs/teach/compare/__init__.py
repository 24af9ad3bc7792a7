"""Seeing what a model got right and wrong."""
