"""Tree searches and rollouts. The caller supplies the networks and the models of the opponents."""
