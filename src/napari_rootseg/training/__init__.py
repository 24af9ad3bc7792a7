"""Training a network: the loop, its examples, its losses and its validation."""
