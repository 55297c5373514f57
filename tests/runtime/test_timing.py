import json
import os
from types import SimpleNamespace

import pytest

from asc_keras.runtime import android

ADB = """#!/bin/sh
echo "$@" >> "$0.log"
[ -n "$NO_PHONE" ] && { echo "adb: no devices/emulators found" >&2; exit 1; }
case "$3" in --graph=*)
  echo "INFO: Inference timings in us: Init: 2100, First inference: 9000, Warmup (avg): 8.5, Inference (avg): 1.2e+06"
esac
"""


@pytest.fixture
def adb(tmp_path, monkeypatch):
    """A stand-in, which logs its arguments."""
    (tmp_path / "adb").write_text(ADB)
    (tmp_path / "adb").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    return tmp_path / "adb"


def test_benchmark_describes_the_file_and_leaves_the_phone_alone(cli, quick_run, adb):
    result = json.loads(cli("benchmark", quick_run.path, "--json")[1])
    assert 0 < result["median_ms"] <= result["p95_ms"]
    assert result["real_time_factor"] == pytest.approx(result["median_ms"] / 1000)
    assert 0 <= result["front_end_share"] < 1
    assert (result["operators"]["SOFTMAX"], result["partitions"], result["android"]) == (1, 1, None)
    assert "--graph=" in cli("benchmark", quick_run.path)[1]
    assert not adb.with_suffix(".log").exists()


def test_adb_runs_the_commands_and_no_name_reaches_the_phones_shell(cli, quick_run, adb, tmp_path):
    (model := tmp_path / "a; b.tflite").write_bytes(quick_run.tflite_model.read_bytes())
    result = json.loads(cli("benchmark", model, "--adb", adb, "--json")[1])
    assert result["android"] == {"init_ms": 2.1, "first_ms": 9, "warmup_ms": 0.0085, "mean_ms": 1200}
    assert f"'{model}'" in result["android_commands"][2]
    assert [line.split()[0] for line in adb.with_suffix(".log").read_text().splitlines() if "a; b" in line] == ["push"]


def test_a_missing_phone_is_one_line(cli, quick_run, adb, monkeypatch):
    monkeypatch.setenv("NO_PHONE", "1")
    status, _, err = cli("benchmark", quick_run.path, "--adb", adb)
    assert (status, len(err.splitlines())) == (1, 1)
    assert "no devices" in err


@pytest.mark.parametrize(
    ("platform", "name", "quoted"),
    [
        ("win32", r"C:\runs\a\model.tflite", r"C:\runs\a\model.tflite"),
        ("win32", r"C:\my runs\R&D's.tflite", r'''"C:\my runs\R&D's.tflite"'''),
        ("win32", r"C:\$a's.tflite", r"'C:\$a''s.tflite'"),
        ("linux", "/my runs/$a.tflite", "'/my runs/$a.tflite'"),
    ],
)
def test_the_commands_are_quoted_for_the_systems_shell(monkeypatch, platform, name, quoted):
    path = SimpleNamespace(absolute=lambda: name)
    monkeypatch.setattr(android, "sys", SimpleNamespace(platform=platform))
    lines = android.commands_as_text(path, path)
    assert lines[1] == "adb shell chmod +x /data/local/tmp/benchmark_model"
    assert lines[2] == f"adb push {quoted} /data/local/tmp/asc_keras.tflite"
