"""Imports run one way, and the quick commands never load a back end."""

import ast
import os
import subprocess
import sys
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import kerasrdd

ROOT = Path(kerasrdd.__file__).parent
# A package imports only from its own row and those before it. Other modules come first.
LAYERS = [
    ("boxes",),
    ("imagery",),
    ("image_boxes",),
    ("formats", "drawing"),
    ("outputs",),
    ("detections",),
    ("data",),
    ("evaluation",),
    ("inference",),
    ("layers",),
    ("losses", "optimizers", "export"),
    ("models",),
    ("training", "calls"),
    ("cli", "__main__", "__init__"),
]
RANKS = {name: rank for rank, names in enumerate(LAYERS, start=1) for name in names}
MODULES = {".".join(f.relative_to(ROOT).with_suffix("").parts): f for f in ROOT.rglob("*.py")}


def rank_of(module):
    return RANKS.get(module.partition(".")[0], 0)


def imports_of(file):
    """Yields the package's modules that a file imports, at its top or within a function."""
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "kerasrdd":
            for alias in node.names:
                name = f"{node.module}.{alias.name}".removeprefix("kerasrdd.")
                holder = name.rpartition(".")[0]
                meant = (name, f"{name}.__init__", holder, f"{holder}.__init__")
                yield from [module for module in meant if module in MODULES][:1]


@cache
def import_graph():
    return {module: set(imports_of(file)) for module, file in MODULES.items()}


def test_imports_run_one_way():
    edges = [(own, other) for own, others in import_graph().items() for other in others]
    assert len(edges) > 100
    assert [(own, other) for own, other in edges if rank_of(other) > rank_of(own)] == []


def test_no_modules_import_each_other():
    assert len(list(TopologicalSorter(import_graph()).static_order())) == len(MODULES)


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


def test_loading_a_model_prints_nothing():
    environment = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
    script = "import kerasrdd, numpy; kerasrdd.load('hisrdd_nano_ssdd')(numpy.ones((1, 32, 32, 3)))"
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
