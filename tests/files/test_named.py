import gzip
import hashlib
import struct
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.datasets import load_digits

from spillbit.errors import InputError
from spillbit.files import named
from spillbit.files.sources import load_dataset

FILES = {
    f"{part}-{kind}-ubyte.gz": content
    for part, count in [("train", 3), ("t10k", 2)]
    for kind, content in [
        ("images-idx3", struct.pack(">4I", 0x803, count, 2, 2) + bytes(range(4 * count))),
        ("labels-idx1", struct.pack(">2I", 0x801, count) + bytes(range(count))),
    ]
}


@pytest.fixture(autouse=True)
def mirror(tmp_path, monkeypatch):
    """The only server that these tests can reach: /good has the files, /wrong has others."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            folder, _, file = self.path.rpartition("/")
            body = {"/good": FILES[file], "/wrong": FILES[file][:-1] + b"\xff"}.get(folder)
            self.send_response(200 if body else 404)
            self.end_headers()
            self.wfile.write(gzip.compress(body or b""))

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        checksums = {file: hashlib.sha256(content).hexdigest() for file, content in FILES.items()}
        urls = [f"{url}/missing", f"{url}/wrong", f"{url}/good"]
        monkeypatch.setattr(named, "MIRRORS", dict.fromkeys(named.MIRRORS, urls))
        monkeypatch.setattr(named, "SHA256", dict.fromkeys(named.SHA256, checksums))
        monkeypatch.setenv("SPILLBIT_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("SPILLBIT_MIRROR", raising=False)
        monkeypatch.chdir(tmp_path)
        yield SimpleNamespace(url=url, requests=requests, cache=tmp_path / "cache" / "data")
        server.shutdown()


def test_digits():
    data = load_dataset("Digits")
    assert (data.values.shape, data.values.dtype, data.values.max()) == ((1797, 64), np.uint8, 16)
    assert (data.scale, data.image_shape, data.labels[:3].tolist()) == (16, (8, 8), [0, 1, 2])
    for ours, theirs in zip((data.values, data.labels), load_digits(return_X_y=True), strict=True):
        assert np.array_equal(ours, theirs)


@pytest.mark.parametrize(("name", "count"), [("MNIST", 3), ("fashion-mnist:Test", 2)])
def test_mirrors_are_tried_in_order_and_only_once(mirror, name, count):
    for _ in range(2):
        data = load_dataset(name)
        assert np.array_equal(data.values, np.arange(4 * count).reshape(count, 4))
        assert (data.scale, data.image_shape, data.labels.tolist()) == (255, (2, 2), list(range(count)))
        assert [path.split("/")[1] for path in mirror.requests] == ["missing", "wrong", "good"] * 2


def test_damaged_cache_entry_is_fetched_again(mirror, monkeypatch):
    monkeypatch.setenv("SPILLBIT_MIRROR", f"{mirror.url}/good/")
    first = load_dataset("mnist")
    cached = next(mirror.cache.glob("*images*"))
    cached.write_bytes(cached.read_bytes()[:-9])
    assert np.array_equal(load_dataset("mnist").values, first.values)
    assert mirror.requests.count("/good/train-images-idx3-ubyte.gz") == 2


def test_failure_says_how_to_go_on_and_caches_nothing(mirror, monkeypatch):
    monkeypatch.setenv("SPILLBIT_MIRROR", f"{mirror.url}/wrong")
    with pytest.raises(InputError, match=r"(?s)mnist: could not download.*404.*checksum.*local copy"):
        load_dataset("mnist")
    assert list(mirror.cache.iterdir()) == []


def test_existing_path_wins_over_a_name(tmp_path):
    (tmp_path / "mnist").write_text("1,0,1\n")
    assert load_dataset("mnist").values.tolist() == [[1, 0, 1]]


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("minst", {}, "no such file.*mnist"),
        ("", {}, "not the name"),
        ("digits", {"label_column": 0}, "only for"),
    ],
)
def test_unusable_requests(source, options, message):
    with pytest.raises(InputError, match=message):
        load_dataset(source, **options)


def test_reading_a_table_imports_no_heavy_library(tmp_path):
    (tmp_path / "data.csv").write_text("1,0,1\n")
    script = (
        "import sys; from spillbit.files.sources import load_dataset; load_dataset('data.csv'); "
        "print(*{'pandas', 'PIL', 'pooch', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
