"""All that depends on whether the label is a class or a number. The layers above ask a ``Task``, and never which."""
