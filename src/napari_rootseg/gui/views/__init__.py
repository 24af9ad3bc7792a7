"""XY, XZ and YZ views that share one crosshair."""
