"""`evaluate`: all measures of one player, beside those of the shipped players."""
