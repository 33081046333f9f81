"""From the stored summaries of the windows to the history: estimates, verdicts, incidents and the record."""
