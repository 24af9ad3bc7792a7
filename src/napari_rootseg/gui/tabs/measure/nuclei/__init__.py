"""The measures, classes, zones, events and lineages of nuclei."""
