"""The Open tab."""
