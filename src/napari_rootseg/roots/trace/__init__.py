"""From a mask to root trees. Lengths are in mm.

voxels -> skeleton (paths through them) -> strands (smooth lines with radii) -> links (how strands may join) -> plants
"""
