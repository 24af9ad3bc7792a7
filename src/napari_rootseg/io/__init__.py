"""Images and their geometry, their formats, the files beside them, and tables."""
