"""From evidence of roots to root trees. Lengths are in mm, and evidence is in log-odds for each mm.

evidence (points on axes) -> links (what joining two would cost) -> forest (the cheapest) -> pruning (what pays)
-> plants (shoots) -> shaping (smooth roots, and their orders)
"""
