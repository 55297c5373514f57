import json
import re
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import keras
import numpy as np
import pytest
import soxr
from helpers import noise, write_wav

from asc_keras import Classifier, InputError
from asc_keras.deploy.web import write_web_page
from asc_keras.export import to_tflite
from asc_keras.features import LogMel
from asc_keras.runtime import ModelCard

LABELS = ('<b>café, "x"#1', "</script>", "__proto__")
FRONT_END = LogMel(sample_rate_hz=16000, fft_samples=512, hop_samples=160, bands=4, log_offset=0.1, deltas=False)
SECONDS = 0.4
MICROPHONE_HZ = 48000
PATIENCE_MS = 90_000  # Only a machine that is busy with other tests needs any of it.

# Two labels, an unfamiliar sound and silence. The 15.7 kHz would be heard as 300 Hz if it were not filtered out.
STRETCHES = [{400: 0.1}, {1100: 0.05, 15700: 0.3}, {5000: 0.2}, {}]

RECORD_ANSWERS = """
    window.answers = [];
    document.addEventListener("answer", ({ detail }) => answers.push({
        ...detail,
        shown: document.querySelector("#answer").textContent,
        bars: [...document.querySelectorAll("#likeliest .label")].map((label) => label.textContent),
    }));
    const devices = navigator.mediaDevices;  // A page that is not secure has none.
    if (devices) {
        const getUserMedia = devices.getUserMedia.bind(devices);
        devices.getUserMedia = async (wanted) => (window.stream = await getUserMedia(wanted));
    }
"""
FIND_ANSWER = """(expected) => answers.find((answer) =>
    answer.reason === expected.reason
    && answer.samples.length === expected.samples
    && Math.abs(answer.familiarity - expected.familiarity) < 0.01
    && answer.probabilities.every((value, index) => Math.abs(value - expected.probabilities[index]) < 0.005)
)"""


def sound_of(amplitudes, seconds=1.0):
    time = np.arange(round(seconds * MICROPHONE_HZ)) / MICROPHONE_HZ
    tones = [amplitude * np.sin(2 * np.pi * hz * time) for hz, amplitude in amplitudes.items()]
    return sum(tones, np.zeros_like(time))


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    """A label for each of the three lower bands. Sound in the fourth is unfamiliar. Every output follows the level."""
    features = keras.Input(FRONT_END.input_shape(SECONDS))
    levels = keras.ops.mean(features[:, :, 3:-3, 0], axis=2)  # The frames at the ends depend on the tones' phases.
    model = keras.Model(features, [keras.ops.softmax(levels[:, :3] / 4), -levels[:, 3:]])
    card = ModelCard(LABELS, FRONT_END, SECONDS, input="waveform", familiarity_threshold=0.0)
    return to_tflite(model, tmp_path_factory.mktemp("model") / "bands.tflite", "float32", card=card).path


@pytest.fixture(scope="module")
def npm():
    path = shutil.which("npm")
    if path is None:
        pytest.skip("npm is not installed")
    return path


@pytest.fixture
def folder(model_file, tmp_path):
    return write_web_page(model_file, tmp_path / "my page").folder


@pytest.fixture
def address(folder):
    """The page's address on a loopback server, below its root as on most hosts."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder.parent))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}/my%20page/"
    server.shutdown()
    server.server_close()


def install_litert(npm, folder):
    command = [npm, "install", "--prefer-offline", "--no-audit", "--no-fund", "--fetch-retries=0"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120, check=False)
    if re.search("ENOTFOUND|EAI_AGAIN|ECONNREFUSED|ENETUNREACH|ETIMEDOUT", done.stderr):
        pytest.skip("npm cannot reach its registry")
    assert done.returncode == 0, done.stderr


def wait_for_notice(page, text):
    page.locator("#notice", has_text=text).wait_for(timeout=PATIENCE_MS)


def test_the_page_hears_a_wav_file_as_predict_does(chromium, npm, folder, address, tmp_path):
    from playwright.sync_api import sync_playwright

    install_litert(npm, folder)
    recording = tmp_path / "microphone.wav"
    write_wav(recording, np.concatenate([sound_of(amplitudes) for amplitudes in STRETCHES]), MICROPHONE_HZ)
    flags = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-audio-capture={recording}"]
    flags += ["--no-proxy-server", "--host-resolver-rules=MAP phone.test 127.0.0.1"]
    classifier = Classifier(folder / "model.tflite", known_only=True)
    requests, errors, shown = [], [], []

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=flags).new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("request", requests.append)
        page.on("pageerror", errors.append)
        page.add_init_script(RECORD_ANSWERS)
        page.goto(address)

        page.context.grant_permissions([])
        page.click("#listen")
        wait_for_notice(page, "The microphone is blocked")

        page.context.grant_permissions(["microphone"])
        page.click("#listen")
        for amplitudes in STRETCHES:  # The recording loops, so a stretch that a busy machine spoils comes round again.
            expected = classifier.predict(sound_of(amplitudes, SECONDS), MICROPHONE_HZ)
            wanted = {**vars(expected), "probabilities": list(expected.probabilities.values())}
            wanted["samples"] = classifier.card.samples
            answer = page.wait_for_function(FIND_ANSWER, arg=wanted, polling=100).json_value()
            assert answer["label"] == expected.label
            assert sorted(answer["bars"]) == (sorted(LABELS) if amplitudes else [])
            shown.append(answer["shown"])
        assert shown == [LABELS[0], LABELS[1], "Unfamiliar sound", "Silence"]

        # Given the very same samples, the two agree closely, also on the first ones, which are looped.
        first = page.evaluate("({ ...answers[0], samples: Array.from(answers[0].samples) })")
        assert len(first["samples"]) < classifier.card.samples
        expected = classifier.predict(np.float32(first["samples"]), FRONT_END.sample_rate_hz)
        np.testing.assert_allclose(first["probabilities"], list(expected.probabilities.values()), atol=1e-4)

        granted = page.evaluate("stream.getAudioTracks()[0].getSettings()")
        assert not any(granted[name] for name in ("echoCancellation", "noiseSuppression", "autoGainControl"))
        assert granted["sampleRate"] != FRONT_END.sample_rate_hz
        assert page.locator("#about li").all_text_contents() == list(LABELS)
        assert page.locator("#notice").is_hidden()
        page.click("#listen")
        assert page.evaluate("stream.active") is False
        assert all(request.url.startswith(address) and request.method == "GET" for request in requests)

        page.goto(address.replace("127.0.0.1", "phone.test"))  # The same server, as a phone would see it.
        wait_for_notice(page, "only to secure pages")

        shutil.rmtree(folder / "node_modules")
        without_cache = page.context.browser.new_page()
        without_cache.goto(address)
        wait_for_notice(without_cache, "npm install")
    assert not errors


@pytest.mark.parametrize(("from_hz", "to_hz"), [(48000, 16000), (48000, 44100), (16000, 22050)])
def test_the_pages_resampler_agrees_with_soxr(folder, from_hz, to_hz):
    node = shutil.which("node")
    if node is None:
        pytest.skip("Node.js is not installed")
    script = f"""
        import {{ Resampler }} from "./resampler.js";
        import {{ readFileSync }} from "node:fs";
        const resampler = new Resampler({from_hz}, {to_hz});
        const blocks = JSON.parse(readFileSync(0, "utf8")).map((block) => resampler.resample(Float32Array.from(block)));
        console.log(JSON.stringify(blocks.flatMap((block) => Array.from(block))));
    """
    # The two filters differ only between their pass band and their stop band, so this noise has nothing there.
    spectrum = np.fft.rfft(noise(from_hz // 4))
    shares = np.linspace(0, from_hz, len(spectrum)) / min(from_hz, to_hz)
    spectrum[(shares > 0.89) & (shares < 1.01)] = 0
    sound = np.fft.irfft(spectrum) * np.hanning(from_hz // 4)
    blocks = json.dumps([block.tolist() for block in np.split(sound, [1, 100, 2148])])
    command = [node, "--input-type=module", "--eval", script]
    done = subprocess.run(command, cwd=folder, input=blocks, capture_output=True, text=True, check=True)
    resampled = json.loads(done.stdout)
    expected = soxr.resample(sound, from_hz, to_hz, "HQ")
    assert len(expected) - len(resampled) < 0.01 * to_hz
    np.testing.assert_allclose(resampled, expected[: len(resampled)], atol=2e-3)


def test_a_page_replaces_only_an_earlier_page(model_file, folder, tmp_path):
    (folder / "mine.js").write_text("mine")
    page = (folder / "page.js").read_text(encoding="utf-8")
    (folder / "page.js").write_text(page + "// changed", encoding="utf-8")
    write_web_page(model_file, folder)
    assert (folder / "mine.js").read_text() == "mine"
    assert (folder / "page.js").read_text(encoding="utf-8") == page
    assert (folder / "model.tflite").read_bytes() == model_file.read_bytes()

    (tmp_path / "index.html").write_text("my site")
    with pytest.raises(InputError, match=r"index\.html: would be overwritten"):
        write_web_page(model_file, tmp_path)
    for out in ("index.html", "index.html/below/it"):
        with pytest.raises(InputError, match=r"index\.html: is a file"):
            write_web_page(model_file, tmp_path / out)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["index.html", "my page"]


def test_each_text_file_says_that_a_new_export_replaces_it(model_file, tmp_path):
    page = write_web_page(model_file, tmp_path / "page").folder
    for path in set(page.iterdir()) - {page / "model.tflite"}:
        assert "A new export replaces this file." in path.read_text(encoding="utf-8")[:100], path


def test_a_file_that_takes_features_is_refused(quick_run, tmp_path):
    with pytest.raises(InputError, match=r"takes features.*export its run folder"):
        write_web_page(quick_run.tflite_model, tmp_path / "page")
    assert not (tmp_path / "page").exists()
