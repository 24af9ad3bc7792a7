"""Choosing the diameter by which a stack is brought to the network's grid."""
