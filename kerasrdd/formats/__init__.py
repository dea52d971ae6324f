"""A reader for each label format. `layouts` finds the files."""
