"""Evidence from a mask: voxels -> skeleton (paths through them) -> strands (smooth lines with radii) -> points."""
