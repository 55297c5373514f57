import re
import runpy
import shutil
from pathlib import Path

import pytest

import asc_keras
from asc_keras.experiment import load_experiment, parts

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    return [
        pytest.param(code, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, code in enumerate(re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL))
    ]


@pytest.mark.parametrize("code", blocks("python"))
def test_python_examples_run(code, tones, quick_run, quick_yaml, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(tones, "recordings")
    shutil.copytree(quick_run, "runs/a")
    shutil.copy(tones / "NA/0.wav", "street.wav")
    if "scenes.tflite" in code:
        asc_keras.experiment.export_model("runs/a", "scenes.tflite", input="waveform")
    run = asc_keras.run
    monkeypatch.setattr(asc_keras, "run", lambda _, **options: run(quick_yaml, **options))  # For time's sake.
    Path("example.py").write_text(code)
    runpy.run_path("example.py")


@pytest.mark.parametrize("text", blocks("yaml"))
def test_yaml_examples_are_valid(text, tmp_path):
    (tmp_path / "example.yaml").write_text(text)
    assert parts.with_all_options(load_experiment(tmp_path / "example.yaml")) != load_experiment("trident_a")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_settings_page_is_current():
    tool = runpy.run_path(str(ROOT / "tools/settings_page.py"))
    assert tool["PAGE"].read_text() == tool["page"]()
