"""One file per architecture; forgetting.recipes registers them."""
