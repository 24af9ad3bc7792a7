"""What is measured of each nucleus, its classes, and profiles along the root."""
