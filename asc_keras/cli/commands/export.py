"""`export`: a model as a checked `.tflite` file, or as a folder for a microcontroller or a browser."""

from argparse import Namespace
from dataclasses import asdict
from typing import TYPE_CHECKING

import asc_keras
from asc_keras.cli.arguments import PRECISIONS, SECONDS
from asc_keras.cli.command import Argument, Result, command
from asc_keras.common.errors import InputError, argument

if TYPE_CHECKING:
    from asc_keras.artifacts import ExportedForMicro


@command(
    "export",
    "write a checked .tflite file, or a folder for a microcontroller or a browser",
    Argument("model", help="a run folder or a .keras file; with --for, also a .tflite file"),
    Argument("--out", required=True, metavar="PATH", help="the file to write; with --for, the folder"),
    Argument("--for", dest="target", choices=["micro", "web"], help="write C for firmware, or a page that listens"),
    Argument("--precision", choices=PRECISIONS, help="(default: the run's, or float16; for micro, int8)"),
    Argument("--input", choices=["features", "waveform"], help="what the file takes (default: features)"),
    Argument("--data", metavar="PATH", help="clips to calibrate and check it on (default: the run's own)"),
    SECONDS,
    Argument("--hop", type=float, metavar="S", help="with --for micro, the time between answers (default: about 1)"),
)
def export(arguments: Namespace) -> Result:
    _check_flags(arguments)
    if arguments.target == "micro":
        return _export_for_micro(arguments)
    if arguments.target == "web":
        return _export_for_web(arguments)
    return _export_file(arguments)


def _check_flags(arguments: Namespace) -> None:
    if arguments.hop is not None and arguments.target != "micro":
        raise InputError(f"{argument('hop')} is for {argument('for')} micro; leave it out")
    if arguments.target and arguments.input == "features":
        raise InputError(f"a folder for {arguments.target} takes sound; leave out {argument('input')}")
    if arguments.target == "micro" and arguments.precision not in (None, "int8"):
        raise InputError(f"a folder for micro is in int8; leave out {argument('precision')}")


def _export_file(arguments: Namespace) -> Result:
    exported = asc_keras.artifacts.export_model(
        arguments.model,
        arguments.out,
        precision=arguments.precision,
        input=arguments.input or "features",
        seconds=arguments.seconds,
        data=arguments.data,
    )
    lines = [f"wrote {exported.path}", *exported.description]
    if exported.accuracy is not None:
        accuracies = f"{exported.accuracy:.1%} in int8, {exported.float_accuracy:.1%} in float"
        lines.append(f"accuracy on the test clips: {accuracies}")
    return Result(asdict(exported), lines)


def _export_for_web(arguments: Namespace) -> Result:
    page = asc_keras.artifacts.export_for_web(
        arguments.model, arguments.out, precision=arguments.precision, seconds=arguments.seconds, data=arguments.data
    )
    return Result(asdict(page), [f"wrote {page.folder}, with a model of {page.model_bytes:,} B", *page.next_steps])


def _export_for_micro(arguments: Namespace) -> Result:
    exported = asc_keras.artifacts.export_for_micro(
        arguments.model, arguments.out, seconds=arguments.seconds, hop=arguments.hop, data=arguments.data
    )
    lines = [
        f"wrote {exported.path}; its README.md says how to add it to your firmware",
        f"answers: every {exported.hop_seconds:.3g} s, on the last {exported.window_seconds:.3g} s",
        f"RAM: {exported.ram_bytes:,} B, without the stack",
        f"flash for the models: {exported.model_bytes:,} B",
        f"work: {exported.macs_per_second:,} MACs for each second of sound",
        *_checks_text(exported),
    ]
    if exported.accuracy is not None:
        accuracies = f"{exported.accuracy:.1%} as the folder runs, {exported.windowed_accuracy:.1%} in windows"
        lines.append(f"accuracy on {exported.scored_clips} test clips: {accuracies}")
    return Result(asdict(exported), lines)


def _checks_text(exported: "ExportedForMicro") -> list[str]:
    sound = (
        f"{exported.checked_clips} clips" if exported.checked_clips else f"a made-up sound (pass {argument('data')})"
    )
    windowed = f"{exported.windowed_difference:.2g} from the windowed model on average"
    lines = [f"on {sound}: {windowed}"]
    if exported.runtime_difference is None:
        remedy = "install asc-keras[micro] to check it in TensorFlow Lite Micro"
        lines.append(f"checked in LiteRT alone, so the RAM is an upper estimate; {remedy}")
    else:
        closeness = f"within {exported.runtime_difference:.2g} of LiteRT"
        lines.append(f"in TensorFlow Lite Micro, also on quiet sound and silence: {closeness}")
    return lines
