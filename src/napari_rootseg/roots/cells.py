"""What the root network says of a cell, which is a block of 1 x 2 x 2 voxels. Lengths are in sides of the cell."""

CELL = (1, 2, 2)

OFFSET, DIRECTION, LOG_RADIUS = slice(0, 3), slice(3, 9), 9
"""From the cell's centre to the nearest axis; that axis's direction; and its root's radius, in widths of the cell.

A direction has no sign, so it is given as the upper triangle of the unit vector's outer product with itself.
"""

LINE_CHANNELS = 10
UPPER_TRIANGLE = ([0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2])
