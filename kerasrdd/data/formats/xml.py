"""What the XML formats share."""

from collections.abc import Iterable, Iterator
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


def has_objects_with(path: Path, box_tag: str) -> bool | None:
    """Whether a VOC-style file's first object has this kind of box; None if it has no object."""
    first = parse(path).find("object")
    return None if first is None else first.find(box_tag) is not None


def objects_with(path: Path, box_tag: str) -> Iterator[tuple[str, str, ElementTree.Element, bool]]:
    """Yields each VOC-style object's place for errors, name, box element and difficult flag."""
    for number, element in enumerate(parse(path, "annotation").findall("object"), start=1):
        where = f"{path}: object {number}"
        name, box = (element.findtext("name") or "").strip(), element.find(box_tag)
        if not name or box is None:
            raise InputError(f"{where}: needs a <name> and a <{box_tag}>")
        yield where, name, box, is_difficult(element, where)
