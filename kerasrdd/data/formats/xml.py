"""What the XML formats share."""

from collections.abc import Iterable
from pathlib import Path
from xml.etree import ElementTree

from kerasrdd.data.sample import parse_number
from kerasrdd.errors import InputError
from kerasrdd.files import read_bytes

MAX_XML_BYTES = 64 * 2**20


def parse(path: Path, root_tag: str | None = None) -> ElementTree.Element:
    """Returns a file's root element. An empty file stands for an image without objects."""
    content = read_bytes(path, MAX_XML_BYTES).lstrip()
    try:
        root = ElementTree.fromstring(content) if content else ElementTree.Element(root_tag or "")
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path}: not valid XML: {error}") from error
    if root_tag not in (None, root.tag):
        raise InputError(f"{path}: expected <{root_tag}> like the other files, found <{root.tag}>")
    return root


def numbers(element: ElementTree.Element, tags: Iterable[str], where: str) -> list[float]:
    return [parse_number(element.findtext(tag), f"{where}, <{tag}>") for tag in tags]


def is_difficult(element: ElementTree.Element, where: str) -> bool:
    text = (element.findtext("difficult") or "").strip()
    return parse_number(text or "0", f"{where}, <difficult>") != 0
