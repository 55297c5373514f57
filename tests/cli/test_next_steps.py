import shlex
import shutil
import subprocess

import pytest

from asc_keras.cli import parser
from asc_keras.cli.next_steps import closing_lines
from asc_keras.cli.shell import quote
from asc_keras.common.text import printable
from asc_keras.runs import Run

WORDS = ["plain", "two words", "it's", '<b>café, "x"#1', "$HOME `id` !! ~ *", "a\\b", "line\nbreak\x1b1", "\u202eé"]


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_bash_reads_back_every_word():
    line = " ".join(quote(word, "posix") for word in WORDS)
    assert printable(line) == line
    output = subprocess.run(["bash", "-c", f"printf '%s\\0' {line}"], capture_output=True, check=True).stdout
    assert output.decode().split("\0")[:-1] == WORDS


@pytest.mark.parametrize(
    ("word", "for_cmd", "for_powershell"),
    [
        (r"runs\a", r"runs\a", r"runs\a"),
        (r"C:\my runs\a&b", r'"C:\my runs\a&b"', r"'C:\my runs\a&b'"),
        ("it's $5", '"it\'s $5"', "'it''s $5'"),
        (r"a\%TEMP%", r'"a\\"^%"TEMP"^%""', r"'a\%TEMP%'"),
    ],
)
def test_the_shells_of_windows_get_their_own_quotes(word, for_cmd, for_powershell):
    assert (quote(word, "cmd"), quote(word, "powershell")) == (for_cmd, for_powershell)


def test_a_run_ends_with_a_verdict_and_commands_that_parse(quick_run, tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("asc_keras.cli.shell.users_shell", lambda: "posix")
    run = Run(shutil.copytree(quick_run, "-my run's"))
    lines = closing_lines(run, plugins=["my parts.py"])
    assert "It learnt from 36 of the 45 clips (80%); 9 were kept for the test." in lines
    commands = [shlex.split(line) for line in lines if line.startswith("  ")]
    commands = [words[1:] if words[0] == "asc-keras" else words[3:] for words in commands]
    predict, export, final = map(parser().parse_args, commands)
    assert Run(predict.model) == Run(export.model) == Run(final.out) == run
    assert final.final
    assert final.plugin == ["my parts.py"]
    assert "=low" in cli(*commands[0][:-2])[1]


@pytest.mark.parametrize("command", ["run --data My voice memos", "review --data My voice memos --out x"])
def test_a_path_that_the_shell_split_gets_its_quotes(command, tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("asc_keras.cli.shell.users_shell", lambda: "posix")
    (tmp_path / "My voice memos").mkdir()
    status, _, error = cli(*command.split())
    assert status == 2
    assert error.endswith("put it in quotes, as 'My voice memos'\n")
