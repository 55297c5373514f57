"""The manual's examples and the docstrings' run, and give what they say."""

import doctest
import importlib
import inspect
import json
import pkgutil
import re
import runpy
import shutil
from pathlib import Path

import pytest
import yaml

import asc_keras
from asc_keras.cli.commands import COMMANDS
from asc_keras.config import load_experiment, parts
from asc_keras.config.differences import by_dotted_key

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
MODULES = [
    importlib.import_module(found.name)
    for found in pkgutil.walk_packages(asc_keras.__path__, "asc_keras.")
    if not found.name.endswith("__main__")
]


def blocks(language):
    return [
        pytest.param(code, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, code in enumerate(re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
    ]


@pytest.fixture
def readers_folder(tones, quick_run, tmp_path, monkeypatch):
    """The working folder that the examples assume."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(tones, "recordings")
    shutil.copytree(quick_run, "runs/a")
    shutil.copy(tones / "NA/0.wav", "street.wav")


@pytest.mark.usefixtures("readers_folder")
@pytest.mark.parametrize("code", blocks("python"))
def test_python_examples_run_and_check_their_results(code, quick_yaml, monkeypatch):
    assert re.search(r"^\s*assert ", code, re.MULTILINE), "an example shows its result with an assert"
    if "scenes.tflite" in code:
        asc_keras.artifacts.export_model("runs/a", "scenes.tflite", input="waveform")
    run = asc_keras.run
    if "from_arrays" not in code:  # For time's sake, sound trains the quick experiment.
        monkeypatch.setattr(asc_keras, "run", lambda _=None, **options: run(quick_yaml, **options))
    Path("example.py").write_text(code, "utf-8")
    runpy.run_path("example.py")


@pytest.mark.usefixtures("readers_folder")
@pytest.mark.parametrize(
    "examples",
    [found for module in MODULES for found in doctest.DocTestFinder().find(module) if found.examples],
    ids=lambda examples: examples.name,
)
def test_docstring_examples_give_what_they_show(examples):
    report = []
    failed = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples, out=report.append).failed
    assert not failed, "".join(report)


@pytest.mark.parametrize("text", blocks("yaml"))
def test_yaml_examples_set_what_they_say(text, tmp_path):
    (tmp_path / "example.yaml").write_text(text, "utf-8")
    loaded = by_dotted_key(parts.with_all_options(load_experiment(tmp_path / "example.yaml")).model_dump(mode="json"))
    stated = by_dotted_key(yaml.safe_load(text))
    numbers = {key: value for key, value in stated.items() if isinstance(value, int | float) and value is not False}
    assert numbers
    assert {key: loaded[key] for key in numbers} == numbers


@pytest.mark.usefixtures("yamnet_weights")
def test_the_notebook_goes_from_esc10_to_a_file(real_data, tmp_path, monkeypatch):
    cells = json.loads((DOCS / "esc10.ipynb").read_text("utf-8"))["cells"]
    code_cells = [cell for cell in cells if cell["cell_type"] == "code"]
    assert not any(cell["outputs"] for cell in code_cells), "the notebook is stored without outputs"

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("asc_keras.downloads.download", lambda *_, **__: pytest.fail("the notebook tried to download"))
    for folder in sorted((real_data / "esc10").glob("0*"))[:3]:  # A small part of the data, for time's sake.
        Path("esc10", folder.name).mkdir(parents=True)
        for recording in sorted(folder.iterdir())[::4]:
            shutil.copy(recording, Path("esc10", folder.name))
    Path("notebook.py").write_text("\n\n".join("".join(cell["source"]) for cell in code_cells), "utf-8")
    names = runpy.run_path("notebook.py")

    assert names["run"].record.recipe == "pretrained"
    assert names["run"].scores["accuracy"] > 0.75
    assert names["size"].within_budget
    assert asc_keras.Classifier("esc10.tflite").card.input == "waveform"
    assert names["prediction"].label == names["clip"].label


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    """This is for those who read the Markdown itself. The site's build checks the links of the HTML pages."""

    def anchors(path):
        headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}

    broken = []
    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        path = page.parent / target if target else page
        if not path.exists() or (anchor and anchor not in anchors(path)):
            broken.append(f"{target}#{anchor}")
    assert broken == []


def test_every_page_is_in_the_menu_and_in_the_overview():
    menu = (ROOT / "mkdocs.yml").read_text("utf-8")
    pages = {page.relative_to(DOCS).as_posix() for page in DOCS.rglob("*.md")}
    assert set(re.findall(r"[\w/-]+\.md", menu)) == pages

    overview = (DOCS / "index.md").read_text("utf-8")
    assert [page.name for page in DOCS.glob("*.md") if f"]({page.name})" not in overview] == ["index.md"]


def test_the_api_reference_covers_every_public_name():
    reference = "".join(page.read_text("utf-8") for page in DOCS.glob("api/*.md"))
    assert [name for name in asc_keras.__all__ if not re.search(rf"(::: asc_keras\.|\[`){name}\b", reference)] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_the_commands_page_has_every_option(name):
    page = (DOCS / "commands.md").read_text("utf-8")
    section = page.partition(f"\n### `{name}`\n")[2].partition("\n#")[0]
    assert f"asc-keras {name}" in section
    options = {argument.name for argument in COMMANDS[name].arguments if argument.name.startswith("--")}
    usage = section.split("```")[1]
    assert set(re.findall(r"--[a-z-]+", usage)) == options


def test_the_settings_page_is_current():
    tool = runpy.run_path(str(ROOT / "tools/settings_page.py"))
    assert tool["PAGE"].read_text("utf-8") == tool["page"]()


def test_every_public_function_and_class_has_a_docstring():
    public = [getattr(module, name) for module in (asc_keras, *MODULES) for name in getattr(module, "__all__", ())]
    described = [item for item in public if inspect.isfunction(item) or inspect.isclass(item)]
    assert [item.__qualname__ for item in described if not item.__doc__] == []
