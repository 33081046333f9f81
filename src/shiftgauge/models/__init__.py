"""The model under assessment, whatever it is, behind one call: rows to answers."""
