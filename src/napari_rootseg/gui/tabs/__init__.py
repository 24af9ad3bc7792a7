"""One package for each tab. A tab knows the workspace, and never the dock or another tab."""
