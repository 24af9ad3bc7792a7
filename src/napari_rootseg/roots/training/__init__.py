"""Training the root network on virtual roots: crops, their targets, the scans that show them, and the loss."""
