"""Charts for a web page. Their names stay text, which a browser can search and has fonts for."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element

import numpy as np

from kerasrdd.drawing.markup import points, tag

SIDE = 100  # of a curve's square, in its own units
STYLE = """
.curve { width: 165px; font-size: 8px; }
.curve rect { fill: none; stroke: #c4c9d0; stroke-width: .6; }
.curve polygon { fill: #1f6fd022; stroke: #1f6fd0; stroke-linejoin: round; }
.curve circle { fill: #d9480f; }
.curve text { fill: #59616c; text-anchor: middle; }
.bar { width: 16em; height: .9em; background: #e6e9ed; }
.bar div { height: 100%; background: #1f6fd0; }
.matrix td { text-align: center; min-width: 2.2em; padding: .25em; border: 1px solid #e6e9ed; }
.matrix th { font-weight: normal; border: 0; }
.matrix th[scope=row] { text-align: right; }
.matrix th[scope=col] { vertical-align: bottom; text-align: center; padding: .4em 0; }
.matrix th[scope=col] span { writing-mode: vertical-rl; rotate: 180deg; max-height: 12em; }
"""


def precision_curve(
    recall: np.ndarray, precision: np.ndarray, marked: tuple[float, float]
) -> Element:
    """Draws precision against recall, with a dot at the `marked` recall and precision."""
    outline = np.column_stack([[0, *recall, recall[-1]], [0, *precision, 0]])
    outline[:, 1] = 1 - outline[:, 1]
    return tag(
        "svg",
        tag("rect", width=SIDE, height=SIDE),
        tag("polygon", points=points(SIDE * outline)),
        tag("circle", cx=f"{SIDE * marked[0]:.1f}", cy=f"{SIDE * (1 - marked[1]):.1f}", r=2.5),
        tag("text", "recall", x=SIDE / 2, y=SIDE + 10),
        tag("text", "precision", x=-SIDE / 2, y=-5, transform="rotate(-90)"),
        tag("text", "0", x=-5, y=SIDE + 10),
        tag("text", "1", x=SIDE, y=SIDE + 10),
        tag("text", "1", x=-7, y=4),
        viewBox=f"-14 -4 {SIDE + 18} {SIDE + 18}",
        class_="curve",
    )


def bar(share: float) -> Element:
    return tag("div", tag("div", style=f"width:{share:.1%}"), class_="bar")


def matrix(names: Sequence[str], counts: np.ndarray) -> Element:
    """Shades each count by its share of its row: blue on the diagonal, and orange off it."""
    headings = (tag("th", tag("span", name), scope="col") for name in names)
    rows = [tag("tr", tag("th"), *headings)]
    for row, name in enumerate(names):
        total = max(counts[row].sum(), 1)
        cells = (_cell(count, count / total, row == col) for col, count in enumerate(counts[row]))
        rows.append(tag("tr", tag("th", name, scope="row"), *cells))
    return tag("div", tag("table", *rows, class_="matrix"), class_="wide")


def _cell(count: int, share: float, is_right: bool) -> Element:
    if not count:
        return tag("td")
    colour = "31 111 208" if is_right else "232 89 12"
    return tag("td", f"{count:,}", style=f"background:rgb({colour}/{0.08 + 0.55 * share:.2f})")
