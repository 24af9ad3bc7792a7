"""Image stacks, their geometry, and their files."""
