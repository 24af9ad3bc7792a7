"""What a nuclei network learns from."""
