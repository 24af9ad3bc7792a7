"""What a result comes to: its files, figures, plots, picture, record and scores."""
