"""Properties of single examples, and how far each is from what is usual in its dataset."""
