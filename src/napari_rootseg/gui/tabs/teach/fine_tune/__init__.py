"""Fine-tuning from the dock."""
