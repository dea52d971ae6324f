"""A stand-in for `hf_hub_download` keeps these off the network."""

import huggingface_hub
import numpy as np
import pytest
import safetensors.numpy

from kerasrdd import InputError
from kerasrdd.layers.backbones import TIMM_WEIGHTS
from kerasrdd.layers.imagenet import fetch_weights

MODEL = TIMM_WEIGHTS["mobilenet_v4_small"]
WHOLE = safetensors.numpy.save({"weight": np.arange(100.0)})


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Holds what each download gives, and notes each request."""
    replies, requests = [], []

    def download(repository, name, **options):
        requests.append(options | {"quiet": huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY})
        reply = replies.pop(0)
        if isinstance(reply, Exception):
            raise reply
        (tmp_path / name).write_bytes(reply)
        return str(tmp_path / name)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", False)
    return replies, requests


def test_a_commit_is_asked_for_without_telemetry(hub):
    replies, requests = hub
    replies.append(WHOLE)
    fetch_weights(MODEL)
    assert len(requests[0]["revision"]) == 40 and requests[0]["quiet"]
    assert not huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY


def test_a_cut_copy_in_the_cache_is_fetched_again(hub):
    replies, requests = hub
    replies += [WHOLE[:-50], WHOLE]
    assert fetch_weights(MODEL)["weight"][-1] == 99 and requests[1]["force_download"]


@pytest.mark.parametrize("cut", [[RuntimeError("peer closed connection")], [WHOLE[:9], b""]])
def test_a_cut_download_gets_one_line(cut, hub):
    hub[0].extend(cut)
    with pytest.raises(InputError, match="try again"):
        fetch_weights(MODEL)
