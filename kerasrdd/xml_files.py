"""Reading an XML file within a limit, for label files and mosaics alike."""

from pathlib import Path

from lxml import etree  # type: ignore[import-untyped]

from kerasrdd.errors import InputError
from kerasrdd.files import read_bytes

MAX_XML_BYTES = 256 * 2**20
type Element = etree._Element
# The standard library's parser refuses encodings such as GBK. This one opens no other file.
_PARSER = etree.XMLParser(
    resolve_entities="internal", no_network=True, remove_comments=True, remove_pis=True
)


def read_xml(path: Path, *root_tags: str) -> Element:
    """Returns a file's root element. An empty file stands for an image without objects."""
    content = read_bytes(path, MAX_XML_BYTES).lstrip()
    try:
        root = etree.fromstring(content, _PARSER) if content else etree.Element(root_tags[0])
    except etree.XMLSyntaxError as error:
        raise InputError(f"{path}: not valid XML: {error.msg}") from error
    if root.tag not in root_tags:
        raise InputError(f"{path}: expected <{root_tags[0]}>, found <{root.tag}>")
    return root
