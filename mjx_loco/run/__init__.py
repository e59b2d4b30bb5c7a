"""Configuration, run folders and the training loop."""
