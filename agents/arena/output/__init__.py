"""Results as rows, text, HTML and CSV."""
