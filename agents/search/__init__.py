"""Tree searches and rollouts. The caller supplies the models of the opponents."""
