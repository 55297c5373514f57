"""The last stage: from `model.keras` to the exported file, its scores and the report.

They are made in a folder of their own, and moved into the run only once all of them are there. So a run never
loses a result before its replacement exists, and never has scores that belong to another file.
"""

import shutil
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np

from asc_keras.artifacts import size
from asc_keras.artifacts.model_export import write_tflite
from asc_keras.artifacts.model_ram import with_ram_of_file
from asc_keras.artifacts.model_size import measure_keras_model
from asc_keras.artifacts.reporting import report_of
from asc_keras.artifacts.saved_model import keras_classifier
from asc_keras.artifacts.scoring import answer_clips, review_scores, score_answers, score_clips, window_counts
from asc_keras.common.files import write_text
from asc_keras.common.messages import logger
from asc_keras.common.tables import write_table
from asc_keras.config import Experiment
from asc_keras.evaluation import predictions_table, suggest_threshold
from asc_keras.experiment.prepare import Job
from asc_keras.export import load_keras, read_card
from asc_keras.runs import Run
from asc_keras.runs.locations import remember_location
from asc_keras.runs.stored_files import write_json
from asc_keras.runtime import Classifier, ModelCard
from asc_keras.training import read_history

_VALIDATION_KEYS = ("accuracy", "log_loss", "macro_log_loss", "clips")


def export_and_score(job: Job) -> None:
    """Make whatever the run still lacks, or that a new budget changes."""
    run, draft = job.run, Run(job.run.path / ".finishing")
    if draft.report.exists():  # A process was killed while it was moving them.
        _move_results(draft, run)
    shutil.rmtree(draft.path, ignore_errors=True)
    if run.checkpoint.exists():  # It holds the history too, and nobody saves it with a spreadsheet.
        write_table(run.history, read_history(run.path))

    lacks_scores = len(job.clips.side("test")) > 0 and not run.metrics.exists()
    if _needs_export(job) or lacks_scores or not run.report.exists() or run.settings.budget != job.settings.budget:
        try:
            _make_results(job, draft)
        except BaseException:
            shutil.rmtree(draft.path, ignore_errors=True)
            raise
        _move_results(draft, run)
    remember_location(run)


def _needs_export(job: Job) -> bool:
    run = job.run
    if not run.tflite_model.exists() or run.record.export_difference is None:
        return True
    return _limits_macs(run.settings) != _limits_macs(job.settings)


def _limits_macs(settings: Experiment) -> bool:
    return settings.rules().max_macs is not None


def _make_results(job: Job, draft: Run) -> None:
    run, settings = job.run, job.settings
    model = load_keras(run.keras_model)
    card = replace(read_card(run.keras_model) or job.card, front_end=job.card.front_end)
    draft.write_record(run.record)
    draft.write_settings(settings)

    model_file = _export(job, model, card, draft) if _needs_export(job) else run.tflite_model
    _check_budget(job, model_file)
    if len(job.clips.side("test")):
        _score(job, model, card, Classifier(model_file), draft)

    measured = measure_keras_model(model, card, settings.rules(), settings.export.precision)
    measured = with_ram_of_file(measured, model_file)
    zeros = sum(weight.size - np.count_nonzero(weight) for weight in model.get_weights())
    draft.update_record(
        parameters=measured.parameters,
        non_zero_parameters=measured.parameters - int(zeros),
        bytes=measured.bytes,
        macs=measured.macs,
        uncounted=list(measured.uncounted),
        file_bytes=model_file.stat().st_size,
        ram_bytes=measured.ram_bytes,
        macs_per_second=measured.macs_per_second,
        ram_note=measured.ram_note,
    )
    write_text(draft.report, report_of(run, draft=draft))


def _export(job: Job, model: keras.Model, card: ModelCard, draft: Run) -> Path:
    wanted = job.settings.export
    card = replace(card, input=wanted.input, run_id=job.run.id)
    training = job.clips.side("train").table
    exported = write_tflite(
        model, card, draft.tflite_model, wanted.precision, training, spare_macs=_limits_macs(job.settings)
    )
    logger.info(f"{job.run.tflite_model}: {exported.file_bytes:,} B in {wanted.precision}")
    draft.update_record(export_difference=exported.largest_difference)
    return exported.path


def _check_budget(job: Job, model_file: Path) -> None:
    if job.settings.budget == "none":
        return
    budget = job.settings.rules()
    measured = size(model_file, rules=budget)
    measured.enforce(job.run.tflite_model)
    file_bytes = model_file.stat().st_size
    if budget.max_bytes is not None and file_bytes > budget.max_bytes:
        logger.warning(
            f"{job.run.tflite_model}: takes {file_bytes:,} B on disk, over {budget.max_bytes:,} B, although the "
            f"{measured.bytes:,} B that {budget.name} counts are within it. The rest is the graph, any zeros and "
            f"front end, and the labels of its {len(job.card.labels):,} classes; for a smaller file, use fewer "
            "classes or a narrower model"
        )


def _score(job: Job, model: keras.Model, card: ModelCard, classifier: Classifier, draft: Run) -> None:
    test, validation = job.clips.side("test"), job.clips.side("validation")
    answers = answer_clips(classifier, test)
    scores = score_answers(classifier, test, answers)
    scores |= review_scores(job.settings.data, test, job.settings.split.fold)
    if draft.record.pretrained:
        scores["pretrained"] = draft.record.pretrained
    if job.settings.export.precision == "int8":
        scores["float_accuracy"] = score_clips(keras_classifier(model, card), test)["accuracy"]
    if len(validation):
        on_validation = score_clips(classifier, validation)
        scores["suggested_threshold"] = suggest_threshold(on_validation["coverage"])
        scores["validation"] = {key: value for key, value in on_validation.items() if key in _VALIDATION_KEYS}

    write_table(draft.predictions, predictions_table(test.table, answers.probabilities, card.labels))
    write_table(draft.window_counts, window_counts(classifier, test, answers))
    write_json(draft.metrics, scores)
    streamed = scores["streamed"]
    draft.update_record(windowed_accuracy=streamed.get("windowed_accuracy"), streamed_accuracy=streamed.get("accuracy"))


def _move_results(draft: Run, run: Run) -> None:
    """The report goes last: in the draft it says that all is ready, and in the run that all has arrived."""
    run.report_with_sound.unlink(missing_ok=True)  # It has the former scores.
    for path in sorted(draft.path.iterdir(), key=lambda path: path == draft.report):
        path.replace(run.path / path.name)
    draft.path.rmdir()
