"""Images and texts to features, by pretrained networks."""
