"""The steps of ``adapt``: its candidates, their vote, and fine-tuning."""
