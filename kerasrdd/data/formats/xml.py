"""What the XML formats share."""

from collections.abc import Iterable
from pathlib import Path
from xml.etree import ElementTree

from kerasrdd.data.formats.objects import parse_number, parse_numbers
from kerasrdd.errors import InputError
from kerasrdd.files import read_bytes

MAX_XML_BYTES = 256 * 2**20
Element = ElementTree.Element


def parse(path: Path, *root_tags: str) -> Element:
    """Returns a file's root element. An empty file stands for an image without objects."""
    content = read_bytes(path, MAX_XML_BYTES).lstrip()
    try:
        root = ElementTree.fromstring(content) if content else Element(root_tags[0])
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path}: not valid XML: {error}") from error
    if root.tag not in root_tags:
        raise InputError(f"{path}: expected <{root_tags[0]}>, found <{root.tag}>")
    return root


def numbers(element: Element, tags: Iterable[str], where: str) -> list[float]:
    """Returns the numbers in these child elements."""
    try:
        return parse_numbers([element.findtext(tag) for tag in tags], where)
    except InputError:
        return [parse_number(element.findtext(tag), f"{where}, <{tag}>") for tag in tags]


def attributes(element: Element, names: Iterable[str], where: str) -> list[float]:
    return [parse_number(element.get(name), f"{where}, {name}") for name in names]
