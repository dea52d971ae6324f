"""Builds a web page as a tree, so that no name in it can be read as markup."""

import base64
from collections.abc import Iterable
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

import numpy as np

from kerasrdd.drawing.boxes import encode_picture

# The page runs no script and fetches nothing.
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def tag(name: str, /, *content: Element | str, **attributes: object) -> Element:
    """Returns an element. In an attribute's name `_` stands for `-`, and a last one is dropped.

    Example:
        >>> tostring(tag("p", "a < b", class_="note"), "unicode")
        '<p class="note">a &lt; b</p>'
    """
    spelt = {key.rstrip("_").replace("_", "-"): str(value) for key, value in attributes.items()}
    element = Element(name, spelt)
    for part in content:
        if not isinstance(part, str):
            element.append(part)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + part
        else:
            element.text = (element.text or "") + part
    return element


def table(headings: Iterable[str], rows: Iterable[Iterable[Element | str]]) -> Element:
    head = tag("tr", *(tag("th", heading) for heading in headings))
    body = (tag("tr", *(tag("td", cell) for cell in row)) for row in rows)
    return tag("div", tag("table", head, *body), class_="wide")


def points(xy: np.ndarray) -> str:
    """Returns points (N, 2) as SVG's shapes take them."""
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in xy.tolist())


def picture_address(pixels: np.ndarray) -> str:
    """Returns an address that holds an RGB picture itself."""
    jpeg = encode_picture(Path("picture.jpg"), pixels)
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


def page(title: str, style: str, body: Iterable[Element]) -> str:
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=POLICY),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", style),
    )
    html = tag("html", head, tag("body", *body), lang="en")
    return "<!doctype html>\n" + tostring(html, "unicode", method="html")
