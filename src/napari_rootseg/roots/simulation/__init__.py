"""Virtual plants, soil, and the scanner that sees them."""
