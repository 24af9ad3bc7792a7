"""Fine-tuning the root model from masks, scribbles, tracings or root-free soil."""
