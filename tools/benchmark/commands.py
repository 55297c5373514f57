"""Each command from a cold process, beside the script that would otherwise be written."""

from collections.abc import Iterator
from functools import partial

from deployment import file_of, write_files
from harness import Bench, Row, row, seconds_of_process

PREDICT = """
import runpy, sys, librosa
from ai_edge_litert.interpreter import Interpreter
features, model = runpy.run_path(sys.argv[1])["features"], Interpreter(sys.argv[2])
model.allocate_tensors()
for path in sys.argv[3:]:
    clip = librosa.load(path, sr=44100)[0]
    model.set_tensor(model.get_input_details()[0]["index"], features(librosa.util.fix_length(clip, size=441000))[None])
    model.invoke()
    print(model.get_tensor(model.get_output_details()[0]["index"]).argmax())
"""
EXPORT = """
import runpy, sys, keras
open("stock.tflite", "wb").write(runpy.run_path(sys.argv[1])["stock_float16"](keras.saving.load_model(sys.argv[2])))
"""
SIZE = "import sys, keras; keras.saving.load_model(sys.argv[1]).summary()"
SCORE = """
import sys, numpy, pandas
from sklearn import metrics
truth, probabilities = pandas.read_csv(sys.argv[2], sep="\\t").scene_label, numpy.load(sys.argv[1])
predicted = numpy.unique(truth)[probabilities.argmax(axis=1)]
print(metrics.classification_report(truth, predicted), metrics.log_loss(truth, probabilities))
"""


def rows(bench: Bench) -> Iterator[Row]:
    bench.alone(write_files)
    run, model, stock = bench.scratch / "run", file_of(bench, "float16"), bench.scratch / "stock.keras"
    predict, clip, folder = (
        [PREDICT, bench.plain_path, file_of(bench, "stock")],
        bench.ten_second_clip(),
        bench.class_folders(1000),
    )
    clips, output = sorted(folder.glob("*/*")), bench.data / "outputs/prob_32.npy"
    reference = bench.data / "tau_lists/2022_mobile/evaluation_setup/fold1_evaluate.csv"
    for title, ours, plain in [
        ("`predict`, one file", ["predict", model, clip], [*predict, clip]),
        ("`predict`, 1,000 files", ["predict", model, folder], [*predict, *clips]),
        (
            "`evaluate`, 80 Ogg files",
            ["evaluate", run, "--data", run / "split.csv"],
            [*predict, *bench.data.glob("esc10/*/1-*")],
        ),
        ("`export`", ["export", run, "--out", "a.tflite", "--seconds", 10], [EXPORT, bench.plain_path, stock]),
        ("`size` of a run", ["size", run], [SIZE, stock]),
        ("`size` of a `.keras` file", ["size", run / "model.keras"], [SIZE, stock]),
        ("`score`, 29,680 rows", ["score", output, "--reference", reference], [SCORE, output, reference]),
    ]:
        yield row(title, *bench.race(partial(_process, ["-c", *plain]), partial(_process, ["-m", "asc_keras", *ours])))
    for title, ours in [
        ("`--help`", ["--help"]),
        ("`list`", ["list"]),
        ("`init`", ["init", "small_data", "mine.yaml"]),
        ("`cache`", ["cache"]),
        ("`inspect`, 400 Ogg files that are new to it", ["inspect", "--data", bench.data / "esc10"]),
        ("`compare`", ["compare", run, run]),
        ("`benchmark`", ["benchmark", model]),
        ("`submit`, 1,000 files", ["submit", run, "--data", folder, "--out", ".", "--year", 2020]),
    ]:
        yield title, "", f"{bench.race(partial(_process, ['-m', 'asc_keras', *ours]))[0].seconds:.2f} s", ""


def _process(arguments: list[object], bench: Bench) -> float:
    return seconds_of_process(arguments)
