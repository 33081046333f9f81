"""The belief where the label is a number: each row has a centre, a spread and a shape, and a few unknowns move them."""
