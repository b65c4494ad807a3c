"""One package for each head, and the registry that lists them."""
