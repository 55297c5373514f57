import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from asc_keras.common.downloads import Remote
from asc_keras.common.errors import InputError
from asc_keras.weights import yamnet

CONTENT = b"stands in for the published file"


@pytest.fixture
def served(tmp_path, monkeypatch, empty_cache):
    """The file on a loopback server, which stands in for the publisher."""
    path = tmp_path / "served" / "weights.tflite"
    path.parent.mkdir()
    path.write_bytes(CONTENT)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=path.parent)) as server:
        url = f"http://127.0.0.1:{server.server_port}/{path.name}"
        monkeypatch.setattr(yamnet, "REMOTE", Remote(url, f"sha256:{hashlib.sha256(CONTENT).hexdigest()}"))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield path
        server.shutdown()


def test_the_first_use_fetches_and_later_ones_need_no_server(served, empty_cache):
    assert yamnet.locate() == empty_cache / "weights" / "weights.tflite"
    served.unlink()
    assert yamnet.locate().read_bytes() == CONTENT


def test_the_users_folder_comes_before_the_cache(served, monkeypatch):
    yamnet.locate()
    monkeypatch.setenv("ASC_KERAS_WEIGHTS", str(served.parent))
    assert yamnet.locate() == served


def test_another_file_under_the_published_name_is_refused(served, monkeypatch):
    served.write_bytes(b"something else")
    monkeypatch.setenv("ASC_KERAS_WEIGHTS", str(served.parent))
    with pytest.raises(InputError, match="not the published file"):
        yamnet.locate()


@pytest.mark.parametrize("is_there", [True, False])
def test_a_wrong_or_missing_download_is_not_kept(served, empty_cache, is_there):
    if is_there:
        served.write_bytes(b"a login page")
    else:
        served.unlink()
    with pytest.raises(yamnet.WeightsUnavailable, match="ASC_KERAS_WEIGHTS"):
        yamnet.locate()
    assert not (empty_cache / "weights" / "weights.tflite").exists()
