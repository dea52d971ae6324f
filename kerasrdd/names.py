"""Class names. Those that differ only in case or punctuation are one class."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

# A sign that ends a name, as in `A-` or `C++`, tells it from another, and so does `1.5`'s point.
_BETWEEN_DIGITS = re.compile(r"(?<=\d)[\W_]+(?=\d)")
_PUNCTUATION = re.compile(r"[\s_.,:;/\\'\"()\[\]\u2019]|[-\u2010-\u2015](?=.*\w)")


def class_key(name: str) -> str:
    """Returns what the spellings of one class share.

    Example:
        >>> class_key("Tennis court") == class_key("tennis_court")
        True
    """
    folded = unicodedata.normalize("NFKC", name).casefold()
    return _PUNCTUATION.sub("", _BETWEEN_DIGITS.sub("|", folded)) or folded


def distinct(names: Iterable[str]) -> list[str]:
    """Returns each class once, as it is first spelt."""
    first: dict[str, str] = {}
    for name in names:
        first.setdefault(class_key(name), name)
    return list(first.values())


def spellings(names: Iterable[str], known: Sequence[str]) -> dict[str, str]:
    """Returns how `known` spells each of `names` that it has. An exact match comes first."""
    by_key = {class_key(name): name for name in distinct(known)}
    exact = set(known)
    return {
        name: name if name in exact else by_key[class_key(name)]
        for name in names
        if class_key(name) in by_key
    }
