"""One reference and many windows: what each shows, what its labels measure, and what follows for the next."""
