import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import QUICK, write_openl3_weights, write_tones
from hypothesis import settings

from asc_keras.weights import yamnet

NOWHERE = "nowhere://"  # No test may reach for the published weights.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
settings.register_profile("seeded", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ASC_KERAS_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setattr("asc_keras.weights.yamnet.REMOTE", replace(yamnet.REMOTE, url=NOWHERE + yamnet.REMOTE.name))
        yield


@pytest.fixture(autouse=True)
def _seeded_weights():
    if "keras" in sys.modules:
        sys.modules["keras"].utils.set_random_seed(0)


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ASC_KERAS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("ASC_KERAS_TEST_DATA"):
        pytest.skip("ASC_KERAS_TEST_DATA is unset")
    return Path(os.environ["ASC_KERAS_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def yamnet_weights(real_data):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ASC_KERAS_WEIGHTS", str(real_data / "yamnet"))
        yield real_data / "yamnet"


@pytest.fixture(scope="session")
def tones(tmp_path_factory):
    """Synthetic class folders that a small model learns in seconds."""
    return write_tones(tmp_path_factory.mktemp("tones"))


@pytest.fixture(scope="session")
def quick_yaml(tmp_path_factory):
    path = tmp_path_factory.mktemp("experiments") / "quick.yaml"
    path.write_text(QUICK)
    return path


@pytest.fixture(scope="session")
def quick_run(tones, quick_yaml, tmp_path_factory):
    """A finished run. Tests must leave it as it is."""
    import asc_keras

    return asc_keras.run(quick_yaml, data=tones, out=tmp_path_factory.mktemp("runs") / "quick")


@pytest.fixture
def cli(capfd):
    """The command line, in this process: gives the exit status, stdout and stderr."""
    from asc_keras.cli import main

    def call(*arguments):
        capfd.readouterr()
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as error:
            status = error.code
        return status, *capfd.readouterr()

    return call


@pytest.fixture(scope="session")
def openl3_weights(tmp_path_factory):
    return write_openl3_weights(tmp_path_factory.mktemp("weights") / "seeded.h5")


@pytest.fixture(scope="session")
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if path is None:
        pytest.skip("Chromium is not installed")
    return path


@pytest.fixture
def chromium_page(chromium):
    """A page in a real browser. An error in its scripts fails the test."""
    from playwright.sync_api import sync_playwright

    errors = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page()
        page.on("pageerror", errors.append)
        yield page
        browser.close()
    assert not errors
