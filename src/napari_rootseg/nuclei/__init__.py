"""Nuclei in confocal stacks."""
