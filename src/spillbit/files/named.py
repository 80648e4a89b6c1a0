"""Data sets known by name: scikit-learn's digits, and two that are downloaded once."""

import hashlib
import logging
import os
import tempfile
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spillbit.errors import InputError
from spillbit.files.arrays import as_dataset
from spillbit.files.cache import cache_folder
from spillbit.files.dataset import Dataset
from spillbit.files.idx import read_idx_array
from spillbit.files.stream import BLOCK_BYTES, reading

NAMES = ("digits", "mnist", "mnist:test", "fashion-mnist", "fashion-mnist:test")

MIRRORS = {
    "mnist": (
        "https://ossci-datasets.s3.amazonaws.com/mnist",
        "https://storage.googleapis.com/cvdf-datasets/mnist",
        "https://raw.githubusercontent.com/fgnt/mnist/master",
    ),
    "fashion-mnist": (
        "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion",
        "https://storage.googleapis.com/tensorflow/tf-keras-datasets",
        "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com",
    ),
}

# Of the decompressed bytes, because mirrors compress differently.
SHA256 = {
    "mnist": {
        "train-images-idx3-ubyte.gz": "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
        "train-labels-idx1-ubyte.gz": "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
        "t10k-images-idx3-ubyte.gz": "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
        "t10k-labels-idx1-ubyte.gz": "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
    },
    "fashion-mnist": {
        "train-images-idx3-ubyte.gz": "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
        "train-labels-idx1-ubyte.gz": "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
        "t10k-images-idx3-ubyte.gz": "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
        "t10k-labels-idx1-ubyte.gz": "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34",
    },
}

_TIMEOUT_SECONDS = 15

logger = logging.getLogger(__name__)


def load_named(name: str) -> Dataset:
    """Load the data set with one of the `NAMES`."""
    if name == "digits":
        rows = np.loadtxt(_digits_file(), np.uint8, delimiter=",")
        return as_dataset(rows[:, :-1].reshape(-1, 8, 8).copy(), name, scale=16, labels=rows[:, -1].astype(int))
    family, _, test = name.partition(":")
    part = "t10k" if test else "train"
    images = _fetch(family, f"{part}-images-idx3-ubyte.gz")
    return as_dataset(images, name, scale=255, labels=_fetch(family, f"{part}-labels-idx1-ubyte.gz"))


def _digits_file() -> Path:
    """The table that `sklearn.datasets.load_digits` reads. Importing that function would take over a second."""
    package = find_spec("sklearn")
    assert package and package.origin
    return Path(package.origin).parent / "datasets/data/digits.csv.gz"


def _fetch(family: str, file: str) -> NDArray[Any]:
    checksum = SHA256[family][file]
    cached = cache_folder("data") / f"{family}-{file}"
    with suppress(InputError):  # Missing or damaged: fetch it again.
        return _read_checked(cached, checksum, file)
    failures = []
    for url in _urls(family, file):
        logger.info("Downloading %s", url)
        try:
            return _download(url, cached, checksum)
        except InputError as error:
            failures.append(f"  {error}\n")
    raise InputError(
        f"could not download {file}:\n{''.join(failures)}"
        "Pass the path of a local copy of the images file instead of the name, "
        "or set SPILLBIT_MIRROR to the URL of a folder that holds the files."
    )


def _urls(family: str, file: str) -> list[str]:
    if mirror := os.environ.get("SPILLBIT_MIRROR", "").rstrip("/"):
        # Both data sets use the same file names, so a mirror of both needs a folder for each.
        return [f"{mirror}/{family}/{file}", f"{mirror}/{file}"]
    return [f"{mirror}/{file}" for mirror in MIRRORS[family]]


def _download(url: str, cached: Path, checksum: str) -> NDArray[Any]:
    """Download a file and return its array. It enters the cache only after its checksum is checked."""
    import pooch

    with tempfile.TemporaryDirectory(dir=cached.parent) as scratch:
        draft = Path(scratch, cached.name)
        try:
            pooch.HTTPDownloader(chunk_size=BLOCK_BYTES, timeout=_TIMEOUT_SECONDS)(url, draft, None)
        except (OSError, ValueError) as error:
            response = getattr(error, "response", None)
            # The text of a connection error is several lines of urllib3's internals.
            kind = getattr(error, "strerror", None) or type(error).__name__
            cause = kind if response is None else f"HTTP status {response.status_code}"
            raise InputError(f"{url}: {cause}") from error
        array = _read_checked(draft, checksum, url)
        draft.replace(cached)
        return array


def _read_checked(path: Path, checksum: str, name: str) -> NDArray[Any]:
    with reading(name):
        header, array = read_idx_array(path)
        digest = hashlib.sha256(header)
        digest.update(array.data)
        if digest.hexdigest() != checksum:
            raise InputError("the checksum is wrong")
        return array
