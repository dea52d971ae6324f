"""Translates a Keras network for other runtimes."""
