"""The Measure tab: events for nuclei, and growth for roots."""
