"""Boxes on pictures."""
