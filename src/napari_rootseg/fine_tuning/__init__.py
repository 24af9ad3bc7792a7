"""Training jobs: their settings, their folders, and running them here or in a process of their own."""
