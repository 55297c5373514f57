"""`export`: a Keras model as a checked `.tflite` file."""

from argparse import Namespace
from dataclasses import asdict

import asc_keras
from asc_keras.cli.arguments import PRECISIONS, SECONDS
from asc_keras.cli.command import Argument, Result, command


@command(
    "export",
    "write a checked .tflite file",
    Argument("model", help="a run folder or a .keras file"),
    Argument("--out", required=True, metavar="FILE", help="the file to write"),
    Argument("--precision", choices=PRECISIONS, help="(default: the run's, or float16)"),
    Argument("--input", choices=["features", "waveform"], default="features", help="what it takes (default: features)"),
    Argument("--data", metavar="PATH", help="clips to calibrate and check it on (default: the run's own)"),
    SECONDS,
)
def export(arguments: Namespace) -> Result:
    exported = asc_keras.artifacts.export_model(
        arguments.model,
        arguments.out,
        precision=arguments.precision,
        input=arguments.input,
        seconds=arguments.seconds,
        data=arguments.data,
    )
    lines = [f"wrote {exported.path}", *exported.description]
    if exported.accuracy is not None:
        accuracies = f"{exported.accuracy:.1%} in int8, {exported.float_accuracy:.1%} in float"
        lines.append(f"accuracy on the test clips: {accuracies}")
    return Result(asdict(exported), lines)
