"""Whole training runs, as `kerasrdd train` makes them. Only `run` imports Keras."""
