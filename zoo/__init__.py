"""The presets: a folder each, with its recipe, card and weights."""
