"""Training with SB3-Contrib's MaskablePPO. Most of this needs the extra `train`."""
