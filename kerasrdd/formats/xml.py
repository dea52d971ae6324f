"""What the XML formats share."""

from collections.abc import Iterable
from xml.etree import ElementTree

from kerasrdd.errors import InputError
from kerasrdd.formats.objects import parse_number, parse_numbers

Element = ElementTree.Element


def numbers(element: Element, tags: Iterable[str], where: str) -> list[float]:
    """Returns the numbers in these child elements."""
    try:
        return parse_numbers([element.findtext(tag) for tag in tags], where)
    except InputError:
        return [parse_number(element.findtext(tag), f"{where}, <{tag}>") for tag in tags]


def attributes(element: Element, names: Iterable[str], where: str) -> list[float]:
    return [parse_number(element.get(name), f"{where}, {name}") for name in names]
