import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from asc_keras.common.downloads import Remote
from asc_keras.weights import openl3

CONTENT = np.random.default_rng(0).bytes(300_000)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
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
        vars(server).update(content=CONTENT, breaks_at=None, honours_range=True, starts=[])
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
    assert not list(openl3.folder().iterdir())
