import hashlib
import io
import subprocess
import threading
import time
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from asc_keras import InputError, __version__, datasets
from asc_keras.common.downloads import Remote, fetch
from asc_keras.datasets.published import PUBLISHED, Published
from asc_keras.weights import openl3
from asc_keras.weights.places import download_folder

CONTENT = np.random.default_rng(0).bytes(300_000)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.agents.append(self.headers["User-Agent"])
        if server.refusals:
            status, retry_after = server.refusals.pop(0)
            self.send_response(status)
            if retry_after:
                self.send_header("Retry-After", retry_after)
            self.end_headers()
            return
        start = int(self.headers["Range"].removeprefix("bytes=").rstrip("-")) if server.honours_range else 0
        server.starts.append(start)
        self.send_response(206 if server.honours_range else 200)
        self.send_header("Content-Length", len(server.content) - start)
        self.end_headers()
        self.wfile.write(server.content[start : server.breaks_at])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch, empty_cache):
    """A server on loopback, which stands in for the publisher of `openl3_mel256_env`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.content, server.breaks_at, server.honours_range = CONTENT, None, True
        server.starts, server.agents, server.refusals = [], [], []
        blob = subprocess.run(["git", "hash-object", "--stdin"], input=CONTENT, capture_output=True, check=True)
        remote = Remote(f"http://127.0.0.1:{server.server_port}/w.h5.gz", f"git:{blob.stdout.decode().strip()}")
        monkeypatch.setitem(openl3.REMOTES, "openl3_mel256_env", remote)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_download_shows_its_licence_lands_where_runs_look_and_happens_once(server, cli):
    status, _, err = cli("download", "openl3_mel256_env")
    assert status == 0
    assert "CC BY 4.0" in err
    assert openl3.locate("mel256", "env").read_bytes() == CONTENT
    assert cli("download", "openl3_mel256_env")[0] == 0
    assert server.starts == [0]


@pytest.mark.parametrize("honours_range", [True, False])
def test_a_broken_download_goes_on(server, cli, honours_range):
    server.breaks_at, server.honours_range = 200_000, honours_range
    assert cli("download", "openl3_mel256_env")[0] == 2
    assert not openl3.locate("mel256", "env").exists()
    server.breaks_at = None
    assert cli("download", "openl3_mel256_env")[0] == 0
    assert openl3.locate("mel256", "env").read_bytes() == CONTENT
    assert (server.starts[-1] > 100_000) == honours_range


def test_a_mirrors_wrong_file_is_discarded(server, cli):
    status, _, err = cli("download", "openl3_mel256_music", "--mirror", f"http://127.0.0.1:{server.server_port}/")
    assert status == 1
    assert "checksum" in err
    assert not list(download_folder().iterdir())


@pytest.fixture
def waits(monkeypatch):
    seconds = []
    monkeypatch.setattr(time, "sleep", seconds.append)
    return seconds


def fetch_from(server, folder):
    return fetch(Remote(f"http://127.0.0.1:{server.server_port}/files/1/content", None, "w.bin"), folder)


def test_a_busy_server_is_asked_again_after_the_wait_that_it_names_or_a_growing_one(server, waits, tmp_path):
    server.refusals = [(429, 7), (500, None), (503, None), (502, 1)]
    assert fetch_from(server, tmp_path) == tmp_path / "w.bin"
    assert (tmp_path / "w.bin").read_bytes() == CONTENT
    assert waits == [7, 2, 4, 1]
    assert server.agents == [f"asc-keras/{__version__}"] * 5


@pytest.mark.parametrize(
    ("refusal", "requests", "message"),
    [((404, None), 1, "status 404"), ((503, None), 7, "status 503"), ((429, 3600), 1, "pause of 60 minutes")],
)
def test_a_download_that_cannot_succeed_now_ends_with_the_reason(server, waits, tmp_path, refusal, requests, message):
    server.refusals = [refusal] * 20
    with pytest.raises(InputError, match=message):
        fetch_from(server, tmp_path)
    assert len(server.agents) == requests


def publish(server, monkeypatch, members, contents=None):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    server.content = content.getvalue()
    checksum = None if contents else f"md5:{hashlib.md5(server.content).hexdigest()}"
    remote = Remote(f"http://127.0.0.1:{server.server_port}/set.zip", checksum)
    monkeypatch.setitem(PUBLISHED, "esc10", Published("a licence", (remote,), contents))


def test_a_data_set_is_unpacked_once_and_its_archive_removed(server, cli, monkeypatch, tmp_path):
    publish(server, monkeypatch, {"top/b/2.ogg": "2", "top/a/1.ogg": "1"}, ("*/*.ogg", hashlib.md5(b"12").hexdigest()))
    assert [cli("download", "esc10", "--out", tmp_path / "set")[0] for _ in range(2)] == [0, 0]
    assert datasets.load(tmp_path / "set").label.tolist() == ["a", "b"]
    assert (server.starts, list(tmp_path.rglob("*.zip"))) == ([0], [])


@pytest.mark.parametrize(
    ("name", "contents"), [("top/../../out.txt", None), ("/out.txt", None), ("top/out.txt", ("*", "0"))]
)
def test_an_archive_that_escapes_or_differs_leaves_nothing(server, cli, monkeypatch, tmp_path, name, contents):
    publish(server, monkeypatch, {name: "x"}, contents)
    assert cli("download", "esc10", "--out", tmp_path / "deep/set")[0] == 1
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_esc10s_checksum_is_that_of_the_real_set(real_data):
    content = b"".join(path.read_bytes() for path in sorted((real_data / "esc10").glob("*/*.ogg")))
    assert PUBLISHED["esc10"].contents == ("*/*.ogg", hashlib.md5(content).hexdigest())
