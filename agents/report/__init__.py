"""Estimates, tables, plots, HTML and CSV, for every result."""
