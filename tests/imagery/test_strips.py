"""Wide compressed strips are decoded once."""

import numpy as np
import pytest
from rasters import speckled_sea, write_raster

from kerasrdd.imagery import raster, strips
from kerasrdd.imagery.opening import open_scene
from kerasrdd.imagery.windows import window_around


@pytest.mark.parametrize("room", [2**30, 100_000])
def test_windows_in_any_order(room, tmp_path, monkeypatch):
    pixels = np.dstack([speckled_sea(seed) for seed in range(3)])
    path = write_raster(tmp_path / "a.tif", pixels, compress="jpeg", photometric="ycbcr")
    expected = open_scene(path).read()
    monkeypatch.setattr(raster, "WIDEST_UNSPOOLED", 100)
    monkeypatch.setattr(strips, "SLAB_BYTES", 50_000)
    monkeypatch.setattr(strips, "MOST_SPOOLED_BYTES", room)
    decode, decoded = raster.Raster._decode, []

    def counted(self, method, rows, cols, step=1):
        decoded.append(rows.stop - rows.start)
        return decode(self, method, rows, cols, step)

    monkeypatch.setattr(raster.Raster, "_decode", counted)
    scene = open_scene(path)
    for centre in np.random.default_rng(0).uniform(0, 400, (30, 2)):
        window = window_around(centre, 90, scene.shape)
        part = expected[window.rows.pixels, window.cols.pixels]
        np.testing.assert_array_equal(scene.read(window), part)
    assert scene.spools["read"].file.seek(0, 2) <= room + strips.SLAB_BYTES
    assert (sum(decoded) <= 90 + 300) == (room > pixels.size)
