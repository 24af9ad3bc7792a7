"""Point files: ours, and those of FIJI, napari, TrackMate, Imaris and spreadsheets."""
