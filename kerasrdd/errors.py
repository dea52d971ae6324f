"""The errors that a user's mistake raises."""


class InputError(ValueError):
    """A file or setting can't be used. The message names it, and the cause."""


class SearchError(InputError):
    """The fault is a model's or a cluster's, and no image's, so a run of many images ends."""


UNREADABLE = (InputError, OSError)  # what a bad file raises
