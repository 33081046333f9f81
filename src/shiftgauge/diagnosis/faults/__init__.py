"""The faults that the belief holds, with what each costs the model and how to undo it."""
