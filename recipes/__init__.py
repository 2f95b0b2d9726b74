"""How each set of shipped weights is made. Run each as `python -m recipes.NAME`."""
