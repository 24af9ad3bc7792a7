"""Many images: running them, the sample sheet and tidy tables."""
