"""Writes docs/api.md from the docstrings of the public names.

python docs/build_api.py
"""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import kerasrdd
from kerasrdd import boxes

PAGE = Path(__file__).with_name("api.md")
OPENING = "# API reference\n\n`python docs/build_api.py` builds this page from the docstrings."
TOPICS = {
    "Detecting": ["detect", "stream", "load", "load_predictor", "Predictor"],
    "Results": ["Detections", "save_detections", "read_detections"],
    "Datasets": ["open_dataset", "make_dataset", "combine", "Dataset", "Sample"],
    "Training and scoring": ["train", "Augmentation", "evaluate"],
    "Models": ["Detector", "HISRDD", "RDD", "HISFCOS", "FCOS", "Record"],
    "Errors": ["InputError"],
}
# The members that users call. The rest serve other parts of the package.
MEMBERS = {
    "Predictor": "detect stream",
    "Detections": "names corners xyxy footprints counts draw plot crops save to_dict to_pandas "
    "to_geopandas to_supervision",
    "Dataset": "pipeline augmentation renamed save",
    "Sample": "read",
    "Detector": "__init__ detect stream predict adapt compile calibrate predictor save export",
}
HEADING = re.compile(r"(?m)^(Args|Attributes|Returns|Example):\n")
LONGEST_LINE = 96


def page() -> str:
    parts = [OPENING]
    for topic, names in TOPICS.items():
        parts.append(f"## {topic}")
        for name in names:
            parts += _entries(name)
    parts.append("## Geometry")
    for name in boxes.__all__:
        parts += _entry("###", f"kerasrdd.boxes.{name}", getattr(boxes, name))
    return "\n\n".join(parts) + "\n"


def _entries(name: str) -> Iterator[str]:
    item = getattr(kerasrdd, name)
    yield from _entry("###", f"kerasrdd.{name}", item)
    for member in MEMBERS.get(name, "").split():
        yield from _entry("####", f"{name}.{member}", getattr(item, member))


def _entry(level: str, title: str, item: Any) -> Iterator[str]:
    yield f"{level} `{title}`"
    is_model = inspect.isclass(item) and kerasrdd.Detector in item.__mro__[1:]
    if inspect.isfunction(item) or is_model:
        yield _signature(title.rpartition(".")[2], item.__init__ if is_model else item)
    prose, *sections = HEADING.split(inspect.cleandoc(item.__doc__))
    yield prose.strip()
    for heading, indented in zip(sections[::2], sections[1::2], strict=True):
        yield _section(heading, textwrap.dedent(indented).strip())


def _signature(name: str, function: Any) -> str:
    """As the source spells it, with its names for types."""
    definition: Any = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    arguments = ast.unparse(definition.args).removeprefix("self").removeprefix(", ")
    returned = "" if function.__name__ == "__init__" else f" -> {ast.unparse(definition.returns)}"
    # Lines break between arguments alone.
    pieces = re.split(r"(?<=,) (?=\*|\w+:)", f"{name}({arguments}){returned}".replace("'", '"'))
    lines = [pieces[0]]
    for piece in pieces[1:]:
        if len(lines[-1]) + len(piece) < LONGEST_LINE:
            lines[-1] += f" {piece}"
        else:
            lines.append(f"    {piece}")
    return "```text\n" + "\n".join(lines) + "\n```"


def _section(heading: str, body: str) -> str:
    if heading == "Example":
        return f"```pycon\n{body}\n```"
    if heading == "Returns":
        return f"Returns: {body}"
    rows = [f"| {heading.replace('Args', 'Arguments')} | |", "|---|---|"]
    for entry in re.split(r"\n(?=\S)", body):
        names, _, meaning = " ".join(entry.split()).replace("|", "\\|").partition(": ")
        rows.append(f"| `{names.replace(', ', '`, `')}` | {meaning} |")
    return "\n".join(rows)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
