"""Parts that several formats are built from."""
