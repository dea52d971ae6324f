"""Downloads from the Hugging Face Hub: the package's only use of the network. Free of Keras."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from kerasrdd.errors import InputError

LONGEST_WAIT = 86_400  # seconds; a timeout of years, set to mean none, overflows its sockets


class HubModel(NamedTuple):
    """A repository on huggingface.co, and the branch, tag or commit to take its files from."""

    repository: str
    revision: str


def download(model: HubModel, name: str, advice: str, again: bool = False) -> Path:
    """Returns a repository's file from the Hub's cache, fetching it if need be, or if `again`."""
    from huggingface_hub import hf_hub_download

    try:
        with _our_settings():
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
def _our_settings() -> Iterator[None]:
    """No telemetry. The Hub reads its variables on import, which a user's program may have done."""
    from huggingface_hub import constants

    before = constants.HF_HUB_DISABLE_TELEMETRY, constants.HF_HUB_ETAG_TIMEOUT
    constants.HF_HUB_DISABLE_TELEMETRY = True
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, LONGEST_WAIT)
    try:
        yield
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY, constants.HF_HUB_ETAG_TIMEOUT = before
