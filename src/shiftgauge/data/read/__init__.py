"""Files and Python objects to tables of cells."""
