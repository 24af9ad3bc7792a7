"""Root trees: what they are, their traits, their corrections and their files."""
