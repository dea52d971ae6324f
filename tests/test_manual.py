"""The notebooks and the manual's Python examples run, with training cut to a few steps."""

import io
import json
import re
import runpy
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import cv2
import keras
import nbclient
import nbformat
import pytest
from helpers import write_dataset
from rasters import write_raster

import kerasrdd
from kerasrdd.boxes import iou
from kerasrdd.data.generated import radar_scene

ROOT = Path(__file__).parents[1]
EXAMPLES = {
    page.name: re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}


@pytest.mark.parametrize("path", sorted(ROOT.glob("colab/*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_runs_and_shows_a_picture(path, tmp_path, monkeypatch):
    monkeypatch.setenv("KERAS_MAX_STEPS_PER_EPOCH", "3")
    monkeypatch.delenv("MPLBACKEND")
    notebook = nbformat.read(path, as_version=4)
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    shown = (
        output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", ())
    )
    assert any(kind.startswith("image/") for data in shown for kind in data)


@pytest.mark.parametrize("path", sorted(ROOT.glob("colab/*.ipynb")), ids=lambda path: path.stem)
def test_on_a_fresh_colab_the_drive_is_mounted_before_installing(path, monkeypatch):
    steps = []
    colab = SimpleNamespace(drive=SimpleNamespace(mount=steps.append))
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "google.colab", colab)
        patch.setattr("importlib.metadata.distributions", lambda name: [])
        patch.setattr("shutil.which", lambda program: f"/bin/{program}")
        patch.setattr("subprocess.run", lambda command, check: steps.append(command[-1]))
        patch.setattr("os.path.exists", lambda file: "/content/drive" in steps)
        exec("".join(json.loads(path.read_bytes())["cells"][0]["source"]), {})
    assert steps == ["/content/drive", "/content/drive/MyDrive/kerasrdd[gpu]"]


@pytest.mark.parametrize("page", [page for page, blocks in EXAMPLES.items() if blocks])
def test_a_pages_examples_run(page, tmp_path, monkeypatch):
    scenes = {f"s{seed}": radar_scene(3, 256, seed) for seed in range(6)}
    splits = {"train": ["s0", "s1", "s2", "s3"], "val": ["s4"], "test": ["s5"]}
    write_dataset(tmp_path / "ships", scenes, splits)
    shutil.copy(tmp_path / "ships/JPEGImages/s0.png", tmp_path / "harbour.jpg")
    write_raster(tmp_path / "scene.tif", scenes["s0"][0])
    image = scenes["s0"][0]
    codec = cv2.VideoWriter.fourcc(*"mp4v")
    video = cv2.VideoWriter(str(tmp_path / "traffic.mp4"), codec, 10, image.shape[1::-1])
    for _ in range(3):
        video.write(image)
    video.release()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("kerasrdd.layers.backbones.fetch_weights", lambda name: None)
    keras.config.set_max_epochs(1)
    keras.config.set_max_steps_per_epoch(2)
    try:
        names = {}
        for block in EXAMPLES[page]:
            exec(compile(block, page, "exec"), names)
    finally:
        keras.config.set_max_epochs(None)
        keras.config.set_max_steps_per_epoch(None)
        keras.config.set_dtype_policy("float32")
    assert "kerasrdd" in names
    if page == "cookbook.md":
        check_the_served_export(names, scenes["s0"][1])


def check_the_served_export(names, ships):
    content, statuses = Path("harbour.jpg").read_bytes(), []
    request = {"wsgi.input": io.BytesIO(content), "CONTENT_LENGTH": len(content)}
    (body,) = names["app"](request, lambda status, headers: statuses.append(status))
    assert statuses == ["200 OK"]
    for found in ([row["box"] for row in json.loads(body)], names["boxes"][names["kept"]]):
        assert len(found) == len(ships) and iou(ships, found).max(axis=1).min() > 0.5


def test_every_link_in_the_manual_leads_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("zoo/*/README.md")]:
        for target, heading in re.findall(
            r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
        ):
            file = page.parent / target if target else page
            assert file.exists(), f"{page.name}: {target}"
            headings = re.findall(r"(?m)^#+ (.*)", file.read_text("utf-8")) if heading else []
            slugs = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
            assert not heading or heading in slugs, f"{page.name}: {target}#{heading}"


def test_the_api_reference_is_up_to_date_and_whole():
    builder = runpy.run_path(ROOT / "docs/build_api.py")
    page = builder["PAGE"].read_text("utf-8")
    assert page == builder["page"](), "run docs/build_api.py"
    assert all(f"### `kerasrdd.{name}`" in page for name in kerasrdd.__all__)
