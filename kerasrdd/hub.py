"""Downloads from the Hugging Face Hub: the package's only use of the network. Free of Keras."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from kerasrdd.errors import InputError


class HubModel(NamedTuple):
    """A repository on huggingface.co, and the branch, tag or commit to take its files from."""

    repository: str
    revision: str


def download(model: HubModel, name: str, advice: str, again: bool = False) -> Path:
    """Returns a repository's file from the Hub's cache, fetching it if need be, or if `again`."""
    from huggingface_hub import hf_hub_download

    try:
        with _without_telemetry():
            path = hf_hub_download(
                model.repository, name, revision=model.revision, force_download=again
            )
    except Exception as error:  # each of its HTTP libraries fails in its own way
        raise InputError(
            f"can't download {name} of {model.repository} from huggingface.co "
            f"({type(error).__name__}); {advice}"
        ) from error
    return Path(path)


@contextmanager
def _without_telemetry() -> Iterator[None]:
    """Its environment variable is read on import, which the user's program may have done."""
    from huggingface_hub import constants

    before = constants.HF_HUB_DISABLE_TELEMETRY
    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        yield
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = before
