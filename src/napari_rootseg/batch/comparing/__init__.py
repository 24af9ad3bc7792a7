"""Scorecards: what each kind of comparison comes to, for one file or many."""
