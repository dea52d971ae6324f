"""Translates a Keras model for other runtimes."""
