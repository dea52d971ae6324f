"""A generated radar scene, for the demo and for trying things out without data."""

import cv2
import numpy as np

from kerasrdd.boxes.convert import canonical, rotate

CELL = 128  # pixels; each ship lies in a cell of its own


def radar_scene(ships: int = 12, size: int = 640, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Returns an RGB image of bright hulls on a speckled sea, and the hulls' boxes (N, 5)."""
    random, cells = np.random.default_rng(seed), size // CELL
    if not 0 <= ships <= cells**2:
        raise ValueError(f"a scene of {size} pixels holds up to {cells**2} ships, not {ships}")
    places = np.column_stack(np.divmod(random.choice(cells**2, ships, replace=False), cells))
    centres = (places + random.uniform(0.35, 0.65, (ships, 2))) * CELL
    lengths = random.uniform(35, 85, ships)
    beams = lengths / random.uniform(3.2, 4.8, ships)
    boxes = np.column_stack([centres, lengths, beams, random.uniform(0, np.pi, ships)])

    swell = cv2.resize(random.random((6, 6)), (size, size), interpolation=cv2.INTER_CUBIC)
    echo = 18 + 14 * swell
    y, x = np.mgrid[:size, :size] + 0.5
    for cx, cy, length, beam, angle in boxes:
        along, across = rotate(x - cx, y - cy, -angle)
        hull = (2 * along / length) ** 4 + (2 * across / beam) ** 2 < 1
        echo[hull] = random.uniform(190, 260)
    speckle = np.sqrt(random.gamma(2.0, 0.5, echo.shape))
    grey = cv2.GaussianBlur(echo * speckle, (0, 0), 0.7).clip(0, 255).astype(np.uint8)
    return cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), canonical(boxes)
