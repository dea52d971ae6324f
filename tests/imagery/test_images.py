import cv2
import numpy as np
import pytest
from helpers import paint, read_image
from PIL import Image

from kerasrdd import InputError
from kerasrdd.imagery.images import scale_image
from kerasrdd.imagery.opening import open_scene

PICTURE = np.random.default_rng(0).integers(0, 256, (40, 60, 3), np.uint8)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "P"])
@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_colour_modes(mode, suffix, tmp_path):
    image = Image.fromarray(PICTURE).convert(mode)
    image.save(tmp_path / f"é 1{suffix}")
    np.testing.assert_array_equal(read_image(tmp_path / f"é 1{suffix}"), image.convert("RGB"))


def test_exif_rotation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(PICTURE).save(tmp_path / "turned.jpg", exif=exif)
    Image.fromarray(PICTURE).save(tmp_path / "plain.jpg")
    expected = np.rot90(read_image(tmp_path / "plain.jpg"), -1)
    np.testing.assert_array_equal(read_image(tmp_path / "turned.jpg"), expected)
    for name in ("turned.jpg", "turned.png", "turned.webp", "turned.tif"):
        Image.fromarray(PICTURE).save(tmp_path / name, exif=exif)
        assert (
            open_scene(tmp_path / name).shape == read_image(tmp_path / name).shape[:2] == (60, 40)
        )


@pytest.mark.parametrize(
    ("dtype", "suffix"), [("uint16", ".png"), ("uint16", ".tif"), ("float32", ".tif")]
)
@pytest.mark.parametrize("bands", [1, 3])
def test_deep_images_are_stretched_and_no_data_is_left_out(dtype, suffix, bands, tmp_path):
    deep = (PICTURE[..., :bands].astype(dtype) * 4 + 100).squeeze()
    deep[:10] = 0
    Image.fromarray(deep).save(tmp_path / f"a{suffix}") if bands == 1 else cv2.imwrite(
        str(tmp_path / f"a{suffix}"), deep[..., ::-1]
    )
    image = read_image(tmp_path / f"a{suffix}")
    assert image.shape == (40, 60, 3) and not image[:10].any()
    assert np.abs(image[10:].astype(int) - PICTURE[10:, :, :bands]).max() <= 2


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
@pytest.mark.parametrize("share", [0, 0.01, 0.7])
def test_a_file_cut_short_is_refused(suffix, share, tmp_path):
    content = cv2.imencode(suffix, PICTURE)[1].tobytes()
    (tmp_path / f"cut{suffix}").write_bytes(content[: int(share * len(content))])
    with pytest.raises(InputError, match="cut"):
        read_image(tmp_path / f"cut{suffix}")


def test_arrays():
    np.testing.assert_array_equal(read_image(PICTURE.astype("float32")), PICTURE)
    assert read_image(PICTURE[..., 0]).shape == PICTURE.shape
    with pytest.raises(InputError, match="0 to 255"):
        read_image(PICTURE / 255)
    with pytest.raises(InputError, match="shape"):
        read_image(PICTURE[None])


@pytest.mark.parametrize("scale", [0.37, 0.55, 1.7])
def test_scaling_moves_a_shape_by_the_exact_factor(scale):
    image = scale_image(paint([[280, 150, 30, 20, 0]], 187, 331), scale)[..., 0]
    y, x = np.mgrid[: image.shape[0], : image.shape[1]] + 0.5
    centre = [np.average(axis, weights=image) for axis in (x, y)]
    np.testing.assert_allclose(centre, np.array([280, 150]) * scale, atol=0.05)
