"""The stages from a time point to its candidates for nuclei."""
