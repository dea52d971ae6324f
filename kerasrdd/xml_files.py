"""Reading an XML file within a limit, for label files and mosaics alike."""

from pathlib import Path
from xml.etree import ElementTree

from kerasrdd.errors import InputError
from kerasrdd.files import read_bytes

MAX_XML_BYTES = 256 * 2**20
Element = ElementTree.Element


def read_xml(path: Path, *root_tags: str) -> Element:
    """Returns a file's root element. An empty file stands for an image without objects."""
    content = read_bytes(path, MAX_XML_BYTES).lstrip()
    try:
        root = ElementTree.fromstring(content) if content else Element(root_tags[0])
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path}: not valid XML: {error}") from error
    if root.tag not in root_tags:
        raise InputError(f"{path}: expected <{root_tags[0]}>, found <{root.tag}>")
    return root
