"""From `model.keras` to the exported file, its scores and the report. What is there already is left alone."""

from dataclasses import replace
from functools import cache
from typing import Any

import keras

from asc_keras.common.tables import write_table
from asc_keras.evaluation import predictions_table, suggest_threshold
from asc_keras.experiment.exporting import write_tflite
from asc_keras.experiment.opening import keras_classifier
from asc_keras.experiment.preparing import Job
from asc_keras.experiment.reporting import write_report
from asc_keras.experiment.run_folder import write_json
from asc_keras.experiment.sizing import measure_model, size
from asc_keras.export import load_keras
from asc_keras.runtime import Classifier


def export_and_score(job: Job) -> None:
    folder = job.folder
    model = cache(lambda: load_keras(folder.keras_model))  # A finished run needs none.
    if not folder.tflite_model.exists():
        _export(job, model())
    if job.settings.budget != "none":
        size(folder.tflite_model, rules=job.settings.rules()).enforce(folder.tflite_model)
    if job.clips.side("test") and not folder.metrics.exists():
        _score(job, model())
    if not folder.report.exists():
        _report(job, model())


def _export(job: Job, model: keras.Model) -> None:
    folder, wanted = job.folder, job.settings.export
    for outdated in (folder.metrics, folder.predictions, folder.report):
        outdated.unlink(missing_ok=True)
    card, files = replace(job.card, input=wanted.input), job.clips.side("train").table.filename.tolist()
    spare_macs = job.settings.rules().max_macs is not None
    export = write_tflite(model, card, folder.tflite_model, wanted.precision, files, spare_macs=spare_macs)
    folder.add_facts(export_difference=export.largest_difference)


def _score(job: Job, model: keras.Model) -> None:
    folder, classifier, test = job.folder, Classifier(job.folder.tflite_model), job.clips.side("test")
    scores, probabilities = test.score(classifier)
    beside: dict[str, Any] = {"pretrained": pretrained} if (pretrained := folder.facts().get("pretrained")) else {}
    if job.settings.export.precision == "int8":
        beside["float_accuracy"] = test.score(keras_classifier(model, job.card))[0]["accuracy"]
    if validation := job.clips.side("validation"):
        beside["suggested_threshold"] = suggest_threshold(validation.score(classifier)[0]["coverage"])
    write_table(folder.predictions, predictions_table(test.table, probabilities, classifier.labels))
    write_json(folder.metrics, {**scores, **beside})


def _report(job: Job, model: keras.Model) -> None:
    measured = measure_model(model, job.card, job.settings.rules(), job.settings.export.precision)
    zeros = sum(int((each == 0).sum()) for each in model.get_weights())
    job.folder.add_facts(
        **{name: getattr(measured, name) for name in ("parameters", "bytes", "macs")},
        non_zero_parameters=measured.parameters - zeros,
        file_bytes=job.folder.tflite_model.stat().st_size,
    )
    write_report(job.folder, measured, job.clips.side("test"))
