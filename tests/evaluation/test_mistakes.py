"""Precision, recall, the confusion matrix and the report, on a case worked out by hand."""

import json
import re
import shutil
from html.parser import HTMLParser

import numpy as np
import pytest
from helpers import run, write_dataset

import kerasrdd
from kerasrdd.boxes.scored import ScoredBoxes
from kerasrdd.evaluation.results import Results
from kerasrdd.evaluation.scoring import score

BLANK = np.zeros((60, 900, 3), np.uint8)


def at(x, side=20):
    return [x, 30, side, side, 0.3]


OBJECTS = [(at(50), "car"), (at(150), "car"), (at(250), "car"), (at(350, 40), "van")]
FOUND = [
    (at(50), "car", 0.9),
    (at(51), "car", 0.8),  # a repeat
    (at(150), "van", 0.7),  # the wrong class
    (at(250), "car", 0.2),  # under the threshold
    (at(350, 40), "van", 0.6),
    (at(350, 8), "van", 0.99),  # a part of an object
    (at(450), "car", 0.95),  # where nothing is labelled
    (at(550), "plane", 0.9),  # of a class that the dataset lacks
]


def scored(page=None, names=None, found=FOUND, difficult=()):
    names = {"car": "car", "van": "van", "plane": "plane"} | (names or {})
    boxes, classes = zip(*OBJECTS, strict=True)
    dataset = kerasrdd.make_dataset([BLANK], [boxes], [[names[name] for name in classes]])
    dataset[0].difficult[list(difficult)] = True
    boxes = ScoredBoxes(
        np.reshape([box for box, _, _ in found], (-1, 5)),
        np.array([confidence for _, _, confidence in found]),
        np.array([list(names).index(name) for _, name, _ in found], int),
    )
    return score(Results(list(names.values()), {dataset[0].name: boxes}), dataset, 0.3, page)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data)


def test_counts_at_the_threshold():
    figures = scored()
    assert figures["confusion"] == {
        "car": {"car": 1, "van": 1, "background": 1},
        "van": {"car": 0, "van": 1, "background": 0},
        "background": {"car": 2, "van": 1, "background": 0},
    }
    rows = [figures, *figures["per_class"].values()]
    counted = [(row["precision"], row["recall"], row["objects"]) for row in rows]
    assert counted == [(2 / 6, 2 / 4, 4), (1 / 3, 1 / 3, 3), (1 / 3, 1, 1)]


def test_a_difficult_object_is_neither_found_nor_missed():
    figures = scored(difficult=[0, 2])
    assert figures["confusion"]["car"] == {"car": 0, "van": 1, "background": 0}
    assert figures["confusion"]["background"]["car"] == 1


def test_a_class_that_the_dataset_lacks_counts_only_in_an_objects_place():
    confusion = scored(found=[(at(50), "plane", 0.9), FOUND[-1]])["confusion"]
    assert confusion["car"]["plane"] == 1 and confusion["background"]["plane"] == 0


def test_a_class_may_be_named_background():
    confusion = scored(names={"van": "background"})["confusion"]
    assert confusion["car"] == {"car": 1, "background": 1, "(background)": 1}


def test_the_report_sorts_boxes_and_names_likely_label_errors(tmp_path):
    scored(tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    claims = set(page.texts[page.texts.index("Likely label errors") :])
    assert {"car 0.95", "van 0.70, labelled car", "450, 30"} <= claims
    assert page.texts.count("Boxes of this kind that score above 0.5: 1.") == 2
    assert "2 hit, 2 missed, 4 false" in page.texts
    sizes = page.texts[page.texts.index("16 to 32") :][:6]
    assert sizes == ["16 to 32", "3", "0.333", "32 to 64", "1", "1.000"]
    kinds = {attributes.get("class") for tag, attributes in page.tags if tag == "polygon"}
    assert {"hit", "miss", "false"} <= kinds


def test_names_stay_text_and_the_page_fetches_nothing(tmp_path):
    name = '</title></svg><script>alert("船")</script>&amp;'
    scored(tmp_path / "report.html", {"car": name})
    page = Page(tmp_path / "report.html")
    assert name in page.texts and "script" not in dict(page.tags)
    addresses = [a[key] for _, a in page.tags for key in ("href", "src") if key in a]
    assert addresses and all(address.startswith("data:image/jpeg") for address in addresses)


def test_a_model_that_finds_nothing_gets_a_report(tmp_path):
    figures = scored(tmp_path / "report.html", found=[])
    assert (figures["precision"], figures["recall"], figures["ap50_95"]) == (0, 0, 0)
    assert "0 hit, 4 missed, 0 false" in Page(tmp_path / "report.html").texts


@pytest.mark.parametrize("with_images", [True, False])
def test_the_command_reports_on_result_files_and_keeps_an_edited_page(with_images, tmp_path):
    data = write_dataset(tmp_path / "data", {"a&b": (BLANK, *zip(*OBJECTS, strict=True))})
    if not with_images:
        shutil.rmtree(data / "JPEGImages")
    rows = [{"class": name, "score": confidence, "box": box} for box, name, confidence in FOUND]
    (tmp_path / "found.json").write_text(json.dumps([{"image": "a&b.png", "detections": rows}]))
    command = ("evaluate", data, "--detections", tmp_path / "found.json", "--report")
    page = tmp_path / "out/report.html"

    assert re.search(r"\ncar +3 +0.5000 +0.6667", run(*command, page.parent).stdout)
    figures = json.loads(run(*command, page.parent, "--threshold", 0.3, "--json").stdout)
    assert (figures["threshold"], figures["recall"]) == (0.3, 0.5)
    assert "a&b" in Page(page).texts

    page.write_text("my notes")
    assert "--overwrite" in run(*command, page.parent).stderr and page.read_text() == "my notes"
    assert "is a file" in run(*command, page).stderr
    assert run(*command, page.parent, "--overwrite").exit_code == 0
