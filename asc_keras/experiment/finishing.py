"""From `model.keras` to the exported file, its scores and the report. What is there already is left alone."""

from dataclasses import replace
from typing import Any

import keras

from asc_keras.common.tables import write_table
from asc_keras.evaluation import predictions_table, suggest_threshold
from asc_keras.experiment.data import Clips
from asc_keras.experiment.exporting import write_tflite
from asc_keras.experiment.opening import keras_classifier, open_keras
from asc_keras.experiment.reporting import write_report
from asc_keras.experiment.run_folder import RunFolder, write_json
from asc_keras.experiment.schema import Experiment
from asc_keras.experiment.sizing import measure_model, size
from asc_keras.features import FrontEnd
from asc_keras.runtime import Classifier, ModelCard


def finish(settings: Experiment, front_end: FrontEnd, clips: Clips, folder: RunFolder) -> None:
    model, card = open_keras(folder.keras_model)
    assert card is not None
    card = replace(card, front_end=front_end)  # OpenL3's weights may have moved.
    if not folder.tflite_model.exists():
        _export(settings, model, replace(card, input=settings.export.input), clips.side("train"), folder)
    if settings.budget != "none":
        size(folder.tflite_model, rules=settings.rules()).enforce(folder.tflite_model)
    if clips.side("test") and not folder.metrics.exists():
        _score(settings, model, card, clips, folder)
    if not folder.report.exists():
        _report(settings, model, card, clips.side("test"), folder)


def _export(settings: Experiment, model: keras.Model, card: ModelCard, training: Clips, folder: RunFolder) -> None:
    for outdated in (folder.metrics, folder.predictions, folder.report):
        outdated.unlink(missing_ok=True)
    files, spare_macs = training.table.filename.tolist(), settings.rules().max_macs is not None
    export = write_tflite(model, card, folder.tflite_model, settings.export.precision, files, spare_macs=spare_macs)
    folder.add_facts(export_difference=export.largest_difference)


def _score(settings: Experiment, model: keras.Model, card: ModelCard, clips: Clips, folder: RunFolder) -> None:
    classifier, test = Classifier(folder.tflite_model), clips.side("test")
    scores, probabilities = test.score(classifier)
    beside: dict[str, Any] = {"pretrained": pretrained} if (pretrained := folder.facts().get("pretrained")) else {}
    if settings.export.precision == "int8":
        beside["float_accuracy"] = test.score(keras_classifier(model, card))[0]["accuracy"]
    if validation := clips.side("validation"):
        beside["suggested_threshold"] = suggest_threshold(validation.score(classifier)[0]["coverage"])
    write_table(folder.predictions, predictions_table(test.table, probabilities, classifier.labels))
    write_json(folder.metrics, {**scores, **beside})


def _report(settings: Experiment, model: keras.Model, card: ModelCard, test: Clips, folder: RunFolder) -> None:
    measured = measure_model(model, card, settings.rules(), settings.export.precision)
    zeros = sum(int((each == 0).sum()) for each in model.get_weights())
    costs = {name: getattr(measured, name) for name in ("parameters", "bytes", "macs")}
    folder.add_facts(
        **costs, non_zero_parameters=measured.parameters - zeros, file_bytes=folder.tflite_model.stat().st_size
    )
    write_report(folder, measured, test)
