"""The folder for a microcontroller. All its C that needs no runtime is compiled and run, with LiteRT for the stages."""

import ctypes
import json
import re
import shutil
import subprocess
from dataclasses import replace

import keras
import numpy as np
import pytest
from helpers import as_if_trained, noise, tone
from keras import layers, ops

from asc_keras import CheckFailed, Classifier, InputError, audio, tflite
from asc_keras.artifacts import size
from asc_keras.artifacts.model_ram import with_ram_once_trained
from asc_keras.complexity import Budget, measure
from asc_keras.deploy.micro import estimate_ram, makers_runtime, plan_for, write_micro_folder
from asc_keras.deploy.micro.front_end import FrontEndInC
from asc_keras.deploy.micro.memory import estimate_arena
from asc_keras.deploy.micro.simulation import Simulation
from asc_keras.deploy.micro.sources import source_of
from asc_keras.export import to_tflite
from asc_keras.export.conversion import convert
from asc_keras.features import LogMel, front_end_from
from asc_keras.models.tracing import traced
from asc_keras.runtime import ModelCard

LABELS = ('say "hi" \\ ??/ %s */', "café1 🐦\n", "{{ x }}")
FRONT_END = LogMel(sample_rate_hz=8000, fft_samples=256, hop_samples=100, bands=16, log_offset=1e-3, deltas=False)
CARD = ModelCard(LABELS, FRONT_END, seconds=3, familiarity_threshold=0.0)
YAMNET = {"sample_rate_hz": 16000, "fft_samples": 512, "window_samples": 400, "hop_samples": 160, "bands": 64}
YAMNET |= {"fmin_hz": 125, "fmax_hz": 7500, "power": 1, "triangles": "mel", "log_offset": 1e-3, "deltas": False}

RUNTIME_IN_PYTHON = """
#include <stddef.h>
#include "asc_runtime.h"
void *(*python)(int call, int argument);
bool asc_runtime_start(void) { return true; }
bool asc_runtime_select(int stage) { python(0, stage); return true; }
void *asc_runtime_input(int index) { return python(1, index); }
bool asc_runtime_invoke(void) { python(2, 0); return true; }
const void *asc_runtime_output(int index) { return python(3, index); }
"""
FRONT_END_DRIVER = """
#include "asc_front_end.h"
int extract(const int16_t *samples, int count, float *features);
int extract(const int16_t *samples, int count, float *features) {
  static asc_front_end front_end;
  static float work[ASC_FRONT_END_WORK_FLOATS];
  int rows = 0;
  asc_front_end_start(&front_end);
  for (int i = 0; i < count; i++) {
    if (asc_front_end_push(&front_end, samples[i], work, features + rows * ASC_FEATURES)) rows++;
  }
  return rows;
}
"""


def compiled(folder, extra_source, build_folder):
    if shutil.which("cc") is None:
        pytest.skip("there is no C compiler")
    (build_folder / "extra.c").write_text(extra_source)
    sources = [*folder.glob("asc*.c"), *folder.glob("example/*.c"), build_folder / "extra.c"]
    flags = ["-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-shared", "-fPIC", f"-I{folder}"]
    subprocess.run(["cc", *flags, *sources, "-lm", "-o", build_folder / "asc.so"], check=True)
    return ctypes.CDLL(str(build_folder / "asc.so"))


def pointer(array):
    return ctypes.c_void_p(array.ctypes.data)


def in_16_bits(sound):
    return np.rint(sound * 32767).astype(np.int16)


def changing_sound(seconds):
    pieces = [tone(200 + 450 * (number % 7), 0.37, 8000, number) / (1 + number % 4) for number in range(3 * seconds)]
    return np.concatenate(pieces)[: 8000 * seconds]


class Answer(ctypes.Structure):
    _fields_ = (
        ("label", ctypes.c_int),
        ("probabilities", ctypes.c_float * 3),
        ("familiarity", ctypes.c_float),
        ("is_familiar", ctypes.c_bool),
        ("has_full_window", ctypes.c_bool),
    )


class Firmware:
    """A compiled folder. Its runtime is LiteRT on the folder's own files, and spoils as much memory as the real one."""

    def __init__(self, folder, build_folder):
        self.library = compiled(folder, RUNTIME_IN_PYTHON, build_folder)
        files = sorted(folder.glob("stage_*.tflite"), key=lambda path: int(path.stem.removeprefix("stage_")))
        self.stages = [tflite.Interpreter(path.read_bytes()) for path in (*files, folder / "head.tflite")]
        sizes = dict(re.findall(r"#define ASC_(\w+)_BYTES (\d+)", (folder / "asc_plan.h").read_text()))
        self.spoilt_bytes = int(sizes["SHARED_ARENA"]) - int(sizes["NEWEST_ROWS"])
        self.callback = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_int, ctypes.c_int)(self.serve)
        ctypes.c_void_p.in_dll(self.library, "python").value = ctypes.cast(self.callback, ctypes.c_void_p).value

    def serve(self, call, argument):
        if call == 0:
            self.stage = self.stages[argument]
            self.inputs = [np.zeros(shape, dtype) for shape, dtype in self.stage.inputs]
            ctypes.memset(self.library.asc_shared_arena, 0x55, self.spoilt_bytes)
        elif call == 2:
            self.outputs = self.stage.run(self.inputs)
        else:
            return (self.inputs if call == 1 else self.outputs)[argument].ctypes.data
        return None

    def listen(self, samples, block=1000):
        answers = []
        handler_type = ctypes.CFUNCTYPE(None, ctypes.POINTER(Answer), ctypes.c_void_p)
        handler = handler_type(lambda answer, _: answers.append(Answer.from_buffer_copy(answer.contents)))
        assert self.library.asc_start() == 0
        for start in range(0, len(samples), block):
            part = samples[start : start + block]
            assert self.library.asc_listen(pointer(part), ctypes.c_size_t(len(part)), handler, None) == 0
        return answers


def body_of(inputs):
    """Branches that look ahead by different amounts, a stride, a pool and a dilation."""
    x = layers.Conv2D(8, 3, 2, "same", activation="relu")(inputs * 0.25)
    x = x + layers.Conv2D(8, (1, 3), padding="same")(layers.DepthwiseConv2D(3, padding="same")(x))
    x = layers.MaxPooling2D(2)(x) + layers.Conv2D(8, 3, 2, "same")(x[:, :, : x.shape[2] // 2 * 2])
    x = layers.Conv2D(8, 3, padding="same", dilation_rate=(1, 2), activation="relu")(x)
    return ops.mean(x, axis=1)


def model_of(*, contrast=False):
    keras.utils.set_random_seed(0)
    inputs = keras.Input(CARD.input_shape)
    x = body_of(inputs - ops.mean(inputs, axis=2, keepdims=True) if contrast else inputs)
    pooled = ops.concatenate([ops.mean(x, axis=1), ops.max(x, axis=1), ops.mean(inputs, axis=(2, 3)) * 0.2], axis=1)
    logits = layers.Dense(3)(pooled)
    return as_if_trained(keras.Model(inputs, [ops.softmax(logits), ops.max(logits, axis=1, keepdims=True)]))


def int8_file(model, path):
    sounds = [changing_sound(3) * gain for gain in (1, 0.1, 0.01, 0)]
    examples = [FRONT_END.finish(FRONT_END.extract(sound)) for sound in sounds]
    return to_tflite(model, path, "int8", card=CARD, examples=examples).path


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    return int8_file(model_of(), tmp_path_factory.mktemp("micro") / "model.tflite")


@pytest.fixture(scope="module")
def folder(model_file):
    return write_micro_folder(model_file, model_file.with_name("firmware"), [changing_sound(3)])


@pytest.fixture(scope="module")
def firmware(folder):
    return Firmware(folder.path, folder.path.parent)


@pytest.fixture
def without_makers_runtime(monkeypatch):
    monkeypatch.setattr(makers_runtime, "is_installed", lambda: False)


def check_front_end(spec, sounds, folder):
    front_end = FrontEndInC.of(spec)
    for name in ("asc_front_end.h", "asc_front_end.c"):
        (folder / name).write_text(source_of(name, front_end))
    library = compiled(folder, FRONT_END_DRIVER, folder)
    for samples in sounds:
        expected = spec.finish(spec.extract(samples / np.float32(32768))).swapaxes(0, 1)[front_end.skipped_frames :]
        features = np.zeros(expected.shape, np.float32)
        rows = library.extract(pointer(samples), len(samples), pointer(features))
        assert rows == front_end.rows_in(len(samples)) >= len(expected) - front_end.skipped_frames - 1
        np.testing.assert_allclose(features[:rows], expected[:rows], atol=2e-3)


@pytest.mark.parametrize(
    "settings",
    [
        YAMNET,
        {},
        {"fft_samples": 64, "window_samples": 51, "hop_samples": 90, "bands": 20, "window": "hamming"},
        {"fft_samples": 1024, "pre_emphasis": 0.97, "mel_scale": "slaney", "mel_norm": "slaney", "scaling": "fixed"},
        {"bands": 2, "scaling": "standard", "band_means": (1, -2), "band_deviations": (3, 0.5), "deltas": False},
    ],
)
def test_the_c_front_end_gives_pythons_features_on_loud_quiet_and_silent_sound(settings, tmp_path):
    sound = tone(1000, rate=44100)[:20000] + 0.05 * noise(20000)
    full_scale = np.where(noise(20000) > 0, 32767, -32768).astype(np.int16)
    sounds = [full_scale, *(in_16_bits(sound * gain) for gain in (1, 0.001, 0))]
    check_front_end(LogMel(**settings), sounds, tmp_path)


def test_the_c_front_end_gives_pythons_features_on_real_sound(real_data, tmp_path):
    recordings = sorted((real_data / "esc10").glob("*/*.ogg"))[::80]
    sounds = [np.concatenate(list(audio.stream(path, 16000))).clip(-1, 1) for path in recordings]
    check_front_end(LogMel(**YAMNET), [in_16_bits(sound * gain) for sound in sounds for gain in (1, 0.01)], tmp_path)


class OwnLogMel(LogMel):
    def finish(self, frames, xp=np):
        return super().finish(2 * frames, xp)


@pytest.mark.parametrize(
    ("front_end", "message"),
    [
        (LogMel(fft_samples=400), "fft_samples is 400; train with a power of two"),
        (LogMel(scaling="peak"), "scaling is peak"),
        (front_end_from({"name": "openl3"}), "OpenL3 has no form in C"),
        (OwnLogMel(), "no form in C"),
    ],
)
def test_a_front_end_without_a_form_in_c_is_refused(front_end, message):
    with pytest.raises(InputError, match=message):
        FrontEndInC.of(front_end)


def test_the_stages_compute_what_keras_does_away_from_the_edges():
    keras.utils.set_random_seed(0)
    inputs = keras.Input((16, 720, 1))
    rows = body_of(inputs)
    model = as_if_trained(keras.Model(inputs, [ops.mean(rows, axis=1), ops.max(rows, axis=1)]))
    features = np.tile(noise(240, 16, 1), (3, 1, 1))  # Every window of 3 s holds the same rows.
    middle = keras.Model(inputs, rows)(features.swapaxes(0, 1)[None]).numpy()[0, 60:120]

    plan = plan_for(convert(traced(model, None)), CARD)
    answers = Simulation(plan).answers(features)[plan.early_answers :]
    assert len(answers) >= 5 and any(read.lag for stage in plan.stages for read in stage.reads)
    for mean, maximum in answers:
        np.testing.assert_allclose([mean[0], maximum[0]], [middle.mean(axis=0), middle.max(axis=0)], atol=1e-5)


@pytest.mark.parametrize("block", [1000, 64000])
def test_the_c_gives_the_answers_of_the_simulation_once_a_second(folder, firmware, block):
    samples = in_16_bits(changing_sound(8))
    answers = firmware.listen(samples, block)
    expected = Simulation(folder.plan).answers(folder.plan.front_end.features(samples))
    assert [answer.has_full_window for answer in answers] == [False] * 3 + [True] * 5
    assert len({answer.familiarity for answer in answers}) > 2
    for answer, (probabilities, familiarity) in zip(answers, expected, strict=True):
        np.testing.assert_allclose(answer.probabilities, probabilities[0], atol=0.01)
        assert answer.familiarity == pytest.approx(familiarity.item(), abs=0.03)
        assert (answer.label, answer.is_familiar) == (np.argmax(answer.probabilities), answer.familiarity >= 0)


@pytest.mark.parametrize("steps", [0, 4, 5])
def test_a_window_has_no_label_where_predict_calls_it_silent(firmware, steps):
    faint = (100 + np.arange(32000) % 2 * steps).astype(np.int16)
    answers = firmware.listen(np.concatenate([in_16_bits(changing_sound(1))[:7000], faint]))
    assert [answer.label == -1 for answer in answers] == [False, False, False, audio.is_silent(faint / 32768)]


def test_the_self_test_passes_and_can_fail(firmware, monkeypatch):
    assert firmware.library.asc_self_test() == 0
    head = firmware.stages[-1]
    run = head.run
    monkeypatch.setattr(head, "run", lambda inputs: run([-values for values in inputs]))
    assert firmware.library.asc_self_test() == 4


def test_labels_reach_c_as_they_are(folder, firmware):
    labels = (ctypes.c_char_p * 3).in_dll(firmware.library, "asc_labels")
    assert tuple(label.decode() for label in labels) == LABELS
    assert all(path.read_bytes().isascii() for path in folder.path.glob("asc*"))


def test_the_buffers_that_c_declares_are_within_the_ram(folder, tmp_path):
    if shutil.which("cc") is None or shutil.which("nm") is None:
        pytest.skip("there is no C compiler")
    subprocess.run(["cc", "-c", folder.path / "asc.c", folder.path / "asc_plan.c"], cwd=tmp_path, check=True)
    symbols = subprocess.run(["nm", "-S", "asc.o", "asc_plan.o"], cwd=tmp_path, capture_output=True, text=True).stdout
    declared = sum(int(size, 16) for size in re.findall(r"^\w+ (\w+) [bB] ", symbols, re.MULTILINE))
    ram = folder.ram
    assert ram.shared_arena + ram.histories + ram.pools < declared < ram.total - ram.persistent_arena


def test_the_estimate_is_a_little_above_the_makers_arenas(folder, model_file):
    pytest.importorskip("tflite_micro")
    assert folder.runtime_difference < 1e-3
    assert folder.ram.total <= size(model_file).ram_bytes < 1.1 * folder.ram.total


def test_each_file_loads_in_the_makers_runtime_within_its_estimate(folder):
    runtime = pytest.importorskip("tflite_micro").runtime
    for stage in folder.plan.stages:
        arena = estimate_arena(stage.graph)
        runtime.Interpreter.from_file(str(folder.path / f"{stage.name}.tflite"), arena_size=sum(arena) + 2000).invoke()


def test_the_work_for_a_second_is_the_windows_share(folder, model_file):
    assert folder.plan.macs_per_second == pytest.approx(measure(model_file).macs / CARD.seconds, rel=0.02)


@pytest.mark.usefixtures("without_makers_runtime")
def test_a_model_that_is_not_local_in_time_takes_whole_windows_and_says_so(tmp_path, caplog):
    path = int8_file(model_of(contrast=True), tmp_path / "model.tflite")
    folder = write_micro_folder(path, tmp_path / "firmware")
    assert "holds a whole window at once" in caplog.text and "SUB layer" in size(path).ram_note
    assert folder.ram == estimate_ram(folder.plan) and "upper estimates" in (folder.path / "README.md").read_text()

    samples = in_16_bits(changing_sound(5))
    features = folder.plan.front_end.features(samples)
    windowed = tflite.Interpreter(path.read_bytes())
    expected = [windowed(features[start : start + 241].swapaxes(0, 1)) for start in (0, 80)]
    answers = Firmware(folder.path, tmp_path).listen(samples)
    np.testing.assert_allclose([list(answer.probabilities) for answer in answers], expected, atol=0.01)


@pytest.mark.usefixtures("without_makers_runtime")
def test_an_export_replaces_only_an_earlier_export(folder, model_file, tmp_path):
    out = shutil.copytree(folder.path, tmp_path / "firmware")
    (out / "stage_99.tflite").write_text("mine")
    (out / "stage_50.tflite").touch()  # As if the earlier export had had more stages.
    with (out / "asc_models.c").open("a") as arrays:
        arrays.write("_Alignas(16) const unsigned char asc_stage_50_model[1] = {0};")
    write_micro_folder(model_file, out, seconds=6, hop=0.5)
    assert (out / "stage_99.tflite").read_text() == "mine" and not (out / "stage_50.tflite").exists()
    assert re.findall(r"_SAMPLES (\d+)", (out / "asc.h").read_text()) == ["4000", "48000"]

    (out / "README.md").write_text("mine")
    with pytest.raises(InputError, match=r"README\.md: would be overwritten"):
        write_micro_folder(model_file, out)
    with pytest.raises(CheckFailed, match="over the 1,000 B"):
        write_micro_folder(model_file, tmp_path / "small", max_ram_bytes=1000)
    assert (out / "README.md").read_text() == "mine" and not (tmp_path / "small").exists()


def test_a_model_of_the_users_own_is_not_overwritten(model_file, tmp_path):
    (tmp_path / "stage_1.tflite").write_text("mine")
    with pytest.raises(InputError, match=r"stage_1\.tflite: would be overwritten"):
        write_micro_folder(model_file, tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.usefixtures("without_makers_runtime")
def test_size_foretells_the_ram_of_a_longer_window(model_file, tmp_path):
    longer, usual = size(model_file, seconds=9), size(model_file)
    assert longer.ram_bytes == write_micro_folder(model_file, tmp_path, seconds=9).ram.total > usual.ram_bytes
    assert longer.flash_bytes == sum(path.stat().st_size for path in tmp_path.glob("*.tflite"))
    assert (longer.bytes, longer.input_shape) == (usual.bytes, usual.input_shape) and "last 9 s" in longer.ram_note
    with pytest.raises(InputError, match="use more than that"):
        size(model_file, seconds=0.1)


def test_a_limit_on_ram_is_known_before_training_and_includes_the_familiarity():
    def measured(*, calibrate):
        inputs = keras.Input(CARD.input_shape)
        model = keras.Model(inputs, layers.Dense(3, "softmax")(ops.mean(body_of(inputs), axis=1)))
        card = replace(CARD, familiarity_threshold=None)
        return with_ram_once_trained(measure(model, Budget(max_ram_bytes=5000)), model, card, calibrate=calibrate)

    calibrated = measured(calibrate=True)
    assert calibrated.ram_bytes > measured(calibrate=False).ram_bytes
    with pytest.raises(CheckFailed, match=f"needs {calibrated.ram_bytes:,} B of RAM, over the 5,000 B"):
        calibrated.enforce("the model")


def test_a_float16_trident_is_quantised_on_the_way_and_size_foretells_its_ram(quick_run, cli, tmp_path):
    status, out, error = cli("export", quick_run.path, "--for", "micro", "--out", tmp_path / "firmware", "--json")
    assert status == 0, error
    exported = json.loads(out)
    assert exported["accuracy"] == exported["windowed_accuracy"] == 1
    assert Firmware(tmp_path / "firmware", tmp_path).library.asc_self_test() == 0

    status, out, _ = cli("size", quick_run.path, "--max-ram-bytes", 1000, "--json")
    assert status == 1 and exported["ram_bytes"] <= json.loads(out)["ram_bytes"] < 1.15 * exported["ram_bytes"]
    files = (tmp_path / "firmware").glob("*.tflite")
    assert json.loads(out)["flash_bytes"] == pytest.approx(sum(path.stat().st_size for path in files), rel=0.1)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--hop", "1"], "--hop is for --for micro"),
        (["--for", "micro", "--hop", "9"], "--hop is 9; use from one frame"),
        (["--for", "micro", "--precision", "float16"], "leave out --precision"),
        (["--for", "micro", "--seconds", "0.1"], "use more than that as --seconds"),
        (["--for", "web", "--seconds", "7"], "give its run folder"),
    ],
)
def test_flags_that_do_not_fit_are_refused(model_file, cli, tmp_path, flags, message):
    status, _, error = cli("export", model_file, "--out", tmp_path / "firmware", *flags)
    assert status == 2 and message in error


def test_the_same_command_writes_a_web_page(quick_run, cli, tmp_path):
    status, out, error = cli("export", quick_run.path, "--for", "web", "--out", tmp_path / "page")
    assert status == 0 and "npm install" in out, error
    assert Classifier(tmp_path / "page/model.tflite").card.input == "waveform"
