"""Imports run one way, and the quick commands never load a back end."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import kerasrdd

ROOT = Path(kerasrdd.__file__).parent
IMAGERY = ("images", "opening", "pixels", "raster", "scene", "windows")
# A module belongs to the longest name here that it starts with. Other top-level ones come first.
LAYERS = [
    ("boxes",),
    ("imagery", *(f"data.{name}" for name in IMAGERY)),
    ("formats",),
    ("data",),
    ("evaluation",),
    ("inference",),
    ("layers",),
    ("losses", "export"),
    ("models",),
    ("training",),
    ("cli", "__main__", "__init__"),
]
RANKS = {name: rank for rank, names in enumerate(LAYERS, start=1) for name in names}


def rank_of(module):
    parts = module.split(".")
    return RANKS.get(".".join(parts[:2]), RANKS.get(parts[0], 0))


def imports_of(file):
    """Yields what a file imports from the package, at its top or within a function."""
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "kerasrdd":
            for alias in node.names:
                yield f"{node.module}.{alias.name}".removeprefix("kerasrdd.")


def test_imports_run_one_way():
    checked = 0
    for file in ROOT.rglob("*.py"):
        own = ".".join(file.relative_to(ROOT).with_suffix("").parts)
        for name in imports_of(file):
            if name.startswith("formats") or own.startswith("formats"):
                assert rank_of(name) <= rank_of(own), f"{file} imports {name}"
            package, other = own.split(".")[0], name.split(".")[0]
            if package != "formats":
                assert rank_of(other) <= rank_of(package), f"{file} imports {name}"
            checked += 1
    assert checked > 100


@pytest.mark.parametrize("arguments", ["--help", "presets", "inspect {} --output a.png"])
def test_no_back_end_is_loaded(arguments, ships, tmp_path):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "kerasrdd",
        *arguments.format(ships).split(),
    ]
    log = subprocess.run(command, capture_output=True, text=True, check=True, cwd=tmp_path).stderr
    assert not {"keras", "tensorflow", "jax"} & {
        line.split("|")[-1].strip() for line in log.splitlines()
    }
