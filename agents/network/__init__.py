"""Networks: their inputs, their compiled forward passes, and the files of a model."""
