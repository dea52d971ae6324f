"""Runs a network's convolutions in 8 bits."""
