"""The batch size that suits a run's devices, unless its recipe gives one."""

from kerasrdd.optimizers.schedules import FULL_BATCH, FULL_RATE_STEPS

# For each accelerator. They leave room on one of 8 GB.
SMALL_NETWORK_PIXELS, LARGE_NETWORK_PIXELS = 2**21, 2**19
MOST_SMALL_PARAMETERS = 10**7
LARGEST_BATCH = 128


def batch_size_for(devices: int, parameters: int, tile_size: int, run_tiles: float) -> int:
    """Returns a multiple of `devices`, the count of accelerators.

    A run learns by its steps, so the batch grows only while its `run_tiles` make enough of them.
    """
    if not devices:
        return FULL_BATCH
    is_small = parameters <= MOST_SMALL_PARAMETERS
    pixels = SMALL_NETWORK_PIXELS if is_small else LARGE_NETWORK_PIXELS
    largest = min(devices * pixels / tile_size**2, run_tiles / FULL_RATE_STEPS, LARGEST_BATCH)
    each = 1
    while each * devices < FULL_BATCH or 2 * each * devices <= largest:
        each *= 2
    return each * devices
