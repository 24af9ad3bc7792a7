"""From nuclei at each time point to events, and to places in the root."""
