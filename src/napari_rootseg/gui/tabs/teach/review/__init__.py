"""Questions to the user: those that teach the model, and those that check it."""
