"""The napari widgets. No other package imports napari or Qt."""
