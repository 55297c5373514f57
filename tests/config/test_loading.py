import pytest
from helpers import in_new_process
from hypothesis import given, settings
from hypothesis import strategies as st

from asc_keras import InputError
from asc_keras.config import Experiment, bundled, load_experiment, parts, yaml_text
from asc_keras.experiment.data import front_end_of


def load(tmp_path, text, **overrides):
    (tmp_path / "mine.yaml").write_text(text)
    return load_experiment(tmp_path / "mine.yaml", overrides)


@pytest.mark.parametrize("model", ["a", "b"])
@pytest.mark.parametrize("masks", ["", "_specaug"])
def test_the_rows_of_table_3_have_the_reports_settings(model, masks):
    experiment = parts.with_all_options(load_experiment(f"trident_{model}{masks}"))
    training = experiment.training
    assert (experiment.model.name, experiment.model.l2) == (f"trident_resnet_{model}", 5e-4)
    assert front_end_of(experiment).input_shape(10) == (256, 423, 3)
    assert (training.batch_size, training.learning_rate, training.epochs, training.crop_fraction) == (64, 0.1, 254, 0.5)
    assert training.loss.model_dump() == {"name": "focal", "gamma": 2, "alpha": 0.25}
    assert training.optimizer.model_dump() == {"name": "sgd", "momentum": 0.9}
    assert training.schedule.options == {"min_learning_rate": 1e-5, "first_cycle_epochs": 2, "restart_factor": 0.9}
    spec_augment = {"spec_augment": {"probability": 0.3, "max_frames": 10, "max_bands": 4, "masks": 1}}
    assert experiment.augmentations == (spec_augment if masks else {})
    assert not training.balance_classes
    assert (experiment.export.precision, experiment.budget) == ("float16", "dcase2021")


@pytest.mark.parametrize("name", bundled())
def test_every_bundled_experiment_is_valid_and_described(name):
    assert parts.with_all_options(load_experiment(name)).description


def test_extends_merges_sections_but_not_the_options_of_another_part(tmp_path):
    (tmp_path / "base").mkdir()
    (tmp_path / "base/base.yaml").write_text("extends: trident_a_specaug\ndata: clips\ntraining: {epochs: 5}")
    text = (
        "extends: base/base.yaml\ntraining:\n  learning_rate: 1e-3\n  loss: cross_entropy\n  optimizer: {momentum: 0}"
    )
    experiment = load(tmp_path, text, **{"augmentations.spec_augment.probability": 1})
    assert (experiment.training.epochs, experiment.training.learning_rate) == (5, 0.001)
    assert experiment.training.loss.model_dump() == {"name": "cross_entropy"}
    assert experiment.training.optimizer.model_dump() == {"name": "sgd", "momentum": 0}
    assert experiment.augmentations == {"spec_augment": {"probability": 1, "max_frames": 10, "max_bands": 4}}
    assert experiment.data == str(tmp_path / "base/clips")
    assert load(tmp_path, text + "\naugmentations: {spec_augment: false}").augmentations == {}


BOMB = "a0: &a0 [1, 1]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("training: {epoch: 3}", r"training.epoch is not a setting; did you mean epochs\?"),
        ("batch_size: 3", r"did you mean training.batch_size\?"),
        ("extend: demo", r"did you mean extends\?"),
        ("training:\n  epochs: 3\n  epochs: 4", "line 3: training.epochs is given twice"),
        ("training: {epochs: many}", 'training.epochs is "many"; it should be a valid integer'),
        ("training: {epochs: true}", "training.epochs is true"),
        ("training: {epochs: 0}", "training.epochs is 0; it should be greater than 0"),
        ("training: {learning_rate: .nan}", "training.learning_rate is NaN"),
        ("training: 3", "training is 3"),
        ("budget: dcase21", r"budget is dcase21; did you mean dcase2021\?"),
        ("extends: trident_c", "neither a file nor a bundled experiment"),
        ("extends: mine.yaml", "extends itself"),
        ("training:\n\tepochs: 3", "line 2"),
        ("seed: !!python/object/apply:os.getpid []", "line 1"),
        ("", "holds no"),
        (BOMB, "aliases"),
        ("a: &a [*a]", "aliases"),
    ],
)
def test_a_mistake_is_named_with_its_file(tmp_path, text, message):
    with pytest.raises(InputError, match=f"mine.yaml: .*{message}"):
        load(tmp_path, text)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("model", "trident_resnet_c", "model: trident_resnet_c is no known model"),
        ("model.head_filter", 8, r"model.head_filter is not a setting; did you mean head_filters\?"),
        ("training.loss.gamma", "high", "training.loss.gamma is"),
        ("augmentations.specaugment", None, r"did you mean spec_augment\?"),
        ("features.fmax_hz", 24000, "features.fmax_hz is 24000, above half the sample rate; use at most 22050"),
    ],
)
def test_a_parts_options_are_checked_too(key, value, message):
    with pytest.raises(InputError, match=message):
        parts.with_all_options(load_experiment("trident_a", {key: value}))


def test_the_schemas_defaults_are_trident_a():
    trident_a = load_experiment("trident_a", {"description": "", "training.balance_classes": True})
    assert parts.with_all_options(Experiment()) == parts.with_all_options(trident_a)


def test_checking_an_experiment_loads_no_tensorflow():
    code = "import sys, asc_keras; asc_keras.load_experiment('demo'); print('tensorflow' in sys.modules)"
    assert in_new_process(code) == "False"


KEYS = [
    f"{section}.{key}"
    for section, values in Experiment().model_dump().items()
    if isinstance(values, dict)
    for key in values
]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["name", "x"]), inner, max_size=2),
    max_leaves=3,
)


@settings(max_examples=300)
@given(
    st.sampled_from([*KEYS, *Experiment.model_fields, "budget.max_bytes", "features.weights", "augmentations.mixup"]),
    VALUES,
)
def test_any_value_is_refused_by_its_key_or_survives_saving(tmp_path_factory, key, value):
    try:
        experiment = load_experiment("trident_a", {key: value})
    except InputError as error:
        assert key.partition(".")[0] in str(error)
    else:
        text = yaml_text.dump(experiment.model_dump(mode="json"))
        assert load(tmp_path_factory.getbasetemp(), text).model_dump_json() == experiment.model_dump_json()
