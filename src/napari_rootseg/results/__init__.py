"""A result's folder: saving it, opening it again and scoring it."""
