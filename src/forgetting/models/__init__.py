"""One file per architecture; config/recipes.py registers them."""
