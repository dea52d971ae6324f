"""The error that a user's mistake raises."""


class InputError(ValueError):
    """A file or setting can't be used. The message names it, and the cause."""
