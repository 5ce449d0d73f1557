import contextlib
import os
import signal
import subprocess
import sys
import warnings

import numpy as np
import pytest
from PIL import Image
from program import OWN_MOUNTS, PACKAGE, ROOT, Feedscope
from remote_data import Stores
from store_servers import NO_NGINX, NO_WEED, seaweed

sys.path.insert(0, str(PACKAGE))
FIXTURES = ROOT / "tests/fixtures"
THOROUGH = os.environ.get("FEEDSCOPE_THOROUGH") == "1"

# These tests are of the CPU, also on a machine with a card; those in tests/cuda are of the card.
os.environ["CUDA_VISIBLE_DEVICES"] = ""

# A background job ignores Ctrl-C, and the scripts that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

needs_mounts = pytest.mark.skipif(
    not THOROUGH
    and subprocess.run([*OWN_MOUNTS, "mount", "-t", "tmpfs", "tmpfs", "/mnt"], capture_output=True).returncode
    != 0,
    reason="this user may not make a mount namespace",
)


@pytest.fixture
def feedscope(tmp_path):
    return Feedscope(tmp_path)


@pytest.fixture
def package(tmp_path, monkeypatch):
    """The Python package in this process, at work in the scratch folder."""
    import feedscope

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    yield feedscope
    feedscope.finish()


@pytest.fixture
def delivered(package):
    """Gives each field of a source as one array, in order and as stored, and the warnings under `said`."""

    def deliver(path, **settings):
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            with package.Loader(str(path), False, shuffle=False, **{"transform": []} | settings) as loader:
                batches = [dict(zip(batch.names, batch, strict=True)) for batch in loader]
        fields = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
        return Delivered(fields, "\n".join(str(each.message) for each in said))

    return deliver


class Delivered(dict):
    def __init__(self, fields, said):
        super().__init__(fields)
        self.said = said


@pytest.fixture
def refused(package):
    """Gives the message with which a source is refused when it is opened."""

    def message(path, **settings):
        with pytest.raises(package.Error) as refusal:
            package.Loader(str(path), False, **{"transform": []} | settings)
        return str(refusal.value)

    return message


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    if NO_WEED:
        pytest.skip(NO_WEED)
    with seaweed(tmp_path_factory.mktemp("seaweed")) as server:
        yield server


@pytest.fixture
def stores(request, feedscope, monkeypatch):
    if NO_NGINX:
        pytest.skip(NO_NGINX)
    with contextlib.ExitStack() as servers:
        yield Stores(feedscope, monkeypatch, servers, lambda: request.getfixturevalue("s3"))


@pytest.fixture
def examples():
    return ROOT / "resources/examples"


@pytest.fixture
def photos(tmp_path):
    """24 JPEG and PNG pictures of mixed sizes in three classes, and photos.toml to train on them."""
    rng = np.random.default_rng(0)
    for number in range(24):
        coarse = Image.fromarray(rng.integers(256, size=(12, 12, 3), dtype=np.uint8))
        file = (
            tmp_path / "photos" / ("10", "2", "ant")[number % 3] / f"{number:02}.{('jpg', 'png')[number % 2]}"
        )
        file.parent.mkdir(parents=True, exist_ok=True)
        coarse.resize(tuple(rng.integers(50, 120, 2)), Image.Resampling.BICUBIC).save(file)
    (tmp_path / "photos.toml").write_text(
        """
        source.path = "photos"
        loader = { batch_size = 8, augment = 3 }
        transform = [
            { op = "random_resized_crop", size = 32 },
            { op = "horizontal_flip" },
            { op = "normalize", mean = [0.485, 0.456, 0.406], std = [0.229, 0.224, 0.225] },
        ]
        """
    )
    return tmp_path / "photos"


@pytest.fixture
def synthetic(tmp_path):
    file = tmp_path / "synthetic.toml"
    file.write_text(
        'source = { kind = "synthetic", samples = 128 }\nloader = { batch_size = 16, workers = 2 }\n'
    )
    return file
