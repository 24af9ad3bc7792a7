"""What a user corrects in the nuclei that were found."""
