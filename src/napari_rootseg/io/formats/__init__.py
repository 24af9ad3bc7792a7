"""A module for each format. Its `scenes(path)` lists what the file holds, and reads no voxels."""
