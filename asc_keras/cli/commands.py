"""What each command calls and prints. The package loads lazily, so each pays only for what it uses."""

from argparse import Namespace
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import asc_keras
from asc_keras.cli import output
from asc_keras.common.errors import InputError, error_context
from asc_keras.common.text import table


def dispatch(arguments: Namespace) -> int:
    for path in arguments.plugin:
        asc_keras.config.load_plugin(path)
    return _COMMANDS[arguments.command](arguments) or 0


def _list(arguments: Namespace) -> None:
    experiment = asc_keras.config
    rows = [
        {"name": name, "description": experiment.load_experiment(name).description} for name in experiment.bundled()
    ]
    output.show(arguments, rows, table([list(row.values()) for row in rows], texts=2))


def _init(arguments: Namespace) -> None:
    asc_keras.config.copy_experiment(arguments.experiment, arguments.file)
    output.show(arguments, {"file": arguments.file}, [f"wrote {arguments.file}"])


def _run(arguments: Namespace) -> None:
    options = {name: getattr(arguments, name) for name in ("data", "out", "fold", "seeds", "final")}
    options["overrides"] = _overrides(arguments)
    if len(arguments.experiment) > 1:
        systems = asc_keras.experiment.run_and_compare(arguments.experiment, **options)
        output.show(arguments, systems, output.comparison_text(systems))
        return
    folder = asc_keras.run(*arguments.experiment, **options)
    if not (folder.report.exists() or folder.summary.exists()):  # A worker of several; the chief has the results.
        output.show(arguments, {"run": None}, [])
        return
    scores = folder.scores
    if scores and "runs" in scores:
        output.show(arguments, {"run": str(folder.path), **scores}, output.summary_text(scores))
        return
    text = output.scores_text(scores) if scores else ["No clips were held out, so there are no scores."]
    result = {"run": str(folder.path), "model": str(folder.tflite_model), **(scores or {})}
    output.show(arguments, result, [*text, "", f"The model is {folder.tflite_model}, and its report {folder.report}"])


def _features(arguments: Namespace) -> None:
    store = asc_keras.experiment.extract_features(
        arguments.experiment, data=arguments.data, shard=arguments.shard, overrides=_overrides(arguments)
    )
    text = "{clips:,} clips, of which {extracted:,} newly extracted, take {bytes:,} B in {folder}"
    output.show(arguments, store, [text.format_map(store)])


def _cache(arguments: Namespace) -> None:
    entries = (asc_keras.store.clear_cache if arguments.clear else asc_keras.store.cache_entries)()
    rows = [[str(each.path), f"{each.files:,} files", f"{each.bytes / 1e6:,.1f} MB"] for each in entries]
    total = f"{sum(each.bytes for each in entries) / 1e6:,.1f} MB {'deleted' if arguments.clear else 'in all'}"
    output.show(arguments, list(map(asdict, entries)), [*table(rows), total])


def _inspect(arguments: Namespace) -> None:
    survey = asc_keras.experiment.inspect_data(
        arguments.experiment, data=arguments.data, fold=arguments.fold, overrides=_overrides(arguments)
    )
    output.show(arguments, asdict(survey), survey.lines())


def _evaluate(arguments: Namespace) -> None:
    scores = asc_keras.evaluate(
        arguments.model, arguments.data, fold=arguments.fold, include_training=arguments.include_training
    )
    output.show(arguments, scores, output.scores_text(scores))


def _size(arguments: Namespace) -> int:
    from asc_keras.complexity.budgets import with_limits

    rules = with_limits(arguments.rules, arguments.max_bytes, arguments.max_macs)
    size = asc_keras.artifacts.size(
        arguments.model, rules=rules, precision=arguments.precision, seconds=arguments.seconds
    )
    output.show(arguments, asdict(size), output.size_text(size))
    return 0 if size.within_budget else 1


def _export(arguments: Namespace) -> None:
    options = {name: getattr(arguments, name) for name in ("precision", "input", "seconds", "data")}
    export = asc_keras.artifacts.export_model(arguments.model, arguments.out, **options)
    lines = [f"wrote {export.path}", *export.description]
    if export.accuracy is not None:
        lines.append(f"accuracy on the test clips: {export.accuracy:.1%} in int8, {export.float_accuracy:.1%} in float")
    output.show(arguments, asdict(export), lines)


def _predict(arguments: Namespace) -> int:
    from asc_keras.cli.predictions import predict

    return predict(arguments)


def _benchmark(arguments: Namespace) -> None:
    result = asc_keras.artifacts.benchmark(arguments.model, adb=arguments.adb)
    output.show(arguments, result, output.benchmark_text(result))


def _score(arguments: Namespace) -> None:
    scores = asc_keras.challenge.score_output(arguments.output, arguments.reference)
    output.show(arguments, scores, output.scores_text(scores))


def _submit(arguments: Namespace) -> None:
    options = {"authors": arguments.author, **{name: getattr(arguments, name) for name in ("year", "label", "results")}}
    files = asc_keras.challenge.submit(arguments.run, arguments.data, arguments.out, **options)
    output.show(arguments, {"files": files}, [f"wrote {each}" for each in files])


def _compare(arguments: Namespace) -> None:
    systems = asc_keras.experiment.compare(arguments.runs, plot=arguments.plot)
    output.show(arguments, systems, output.comparison_text(systems))


def _download(arguments: Namespace) -> None:
    path = asc_keras.downloads.download(arguments.name, out=arguments.out, mirror=arguments.mirror)
    output.show(arguments, {"path": path}, [str(path)])


def _overrides(arguments: Namespace) -> dict[str, Any]:
    from asc_keras.config import yaml_text

    overrides = {}
    for pair in arguments.set:
        key, equals, text = (part.strip() for part in pair.partition("="))
        with error_context(f"--set {pair}"):
            if not (key and equals):
                raise InputError("write KEY=VALUE")
            if key in overrides:
                raise InputError(f"{key} is given twice; keep one")
            overrides[key] = yaml_text.parse(text)
    return overrides


_COMMANDS: dict[str, Callable[[Namespace], int | None]] = {
    "list": _list,
    "init": _init,
    "run": _run,
    "features": _features,
    "cache": _cache,
    "inspect": _inspect,
    "evaluate": _evaluate,
    "size": _size,
    "export": _export,
    "predict": _predict,
    "benchmark": _benchmark,
    "score": _score,
    "submit": _submit,
    "compare": _compare,
    "download": _download,
}
