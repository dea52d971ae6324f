import pytest

import kerasrdd
from kerasrdd.training import choose_model


@pytest.mark.parametrize(
    ("folder", "preset"),
    [
        ("samples/ucas-aod", "hisrdd_nano_aerial"),
        ("ssdd", "hisrdd_nano_aerial"),
        ("samples/coco", "hisfcos_nano_voc2007"),
    ],
)
def test_upright_labels_start_from_the_preset_that_suits_the_images(folder, preset, real_data):
    assert choose_model(kerasrdd.open_dataset(real_data / folder, boxes="upright")) == preset


def test_a_model_of_upright_overhead_chips_keeps_its_scale_in_a_mosaic(ships):
    model = kerasrdd.load("hisfcos_nano_voc2007", classes=["ship"])
    model.adapt(kerasrdd.open_dataset(ships, boxes="upright"))
    assert model.record.scale_for((5000, 5000)) == model.record.scale_for((256, 256)) > 0.5
