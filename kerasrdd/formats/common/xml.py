"""What the XML formats share."""

from collections.abc import Iterable, Mapping
from typing import Any

from lxml import etree  # type: ignore[import-untyped]

from kerasrdd.errors import InputError
from kerasrdd.formats.objects import parse_number, parse_numbers
from kerasrdd.xml_files import Element


def children(element: Element) -> dict[Any, Element]:
    """Returns the first child of each tag. It costs less than a search for each."""
    return {child.tag: child for child in reversed(element)}


def text_of(fields: Mapping[Any, Element], tag: str) -> str:
    return (fields[tag].text or "").strip() if tag in fields else ""


def numbers(element: Element, tags: Iterable[str], where: str) -> list[float]:
    """Returns the numbers in these child elements."""
    texts = {child.tag: child.text for child in element}
    try:
        return parse_numbers(list(map(texts.get, tags)), where)
    except InputError:
        return [parse_number(texts.get(tag), f"{where}, <{tag}>") for tag in tags]


def attributes(element: Element, names: Iterable[str], where: str) -> list[float]:
    return [parse_number(element.get(name), f"{where}, {name}") for name in names]


def add(parent: Element, tag: str, text: object = None, /, **attributes: object) -> Element:
    """Appends a child element, and returns it."""
    try:
        child = etree.SubElement(parent, tag, {k: str(v) for k, v in attributes.items()})
        child.text = None if text is None else str(text)
    except ValueError as error:
        raise InputError(f"XML can't hold {text or attributes!r}: {error}") from error
    return child


def add_all(parent: Element, tag: str, texts: Mapping[str, object]) -> Element:
    """Appends a child with a child of its own for each of `texts`."""
    child = add(parent, tag)
    for name, text in texts.items():
        add(child, name, text)
    return child


def new_root(tag: str) -> Element:
    return etree.Element(tag)


def as_text(root: Element) -> str:
    """Without a declaration XML is UTF-8, and labelImg's older releases read it too."""
    return etree.tostring(root, encoding="unicode", pretty_print=True)
