"""Finding copies: a module per kind of data. Neighbours are candidates, and each is verified."""
