"""Imports run one way, and the quick commands never load a back end."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import kerasrdd

LAYERS = [
    ("errors", "files", "record", "presets"),
    ("boxes",),
    ("data",),
    ("evaluation",),
    ("inference",),
    ("layers",),
    ("losses", "export"),
    ("models",),
    ("training",),
    ("cli", "__main__"),
]
RANKS = {name: rank for rank, names in enumerate(LAYERS) for name in names}


def test_imports_run_one_way():
    root, checked = Path(kerasrdd.__file__).parent, 0
    for file in root.rglob("*.py"):
        own = RANKS.get(file.relative_to(root).parts[0].removesuffix(".py"), len(LAYERS))
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("kerasrdd"):
                for name in node.module.split(".")[1:2] or [alias.name for alias in node.names]:
                    assert RANKS.get(name, 0) <= own, f"{file} imports {name}"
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
