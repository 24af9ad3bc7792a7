"""Fine-tuning the nuclei model from points."""
