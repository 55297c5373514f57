from dataclasses import replace

import keras
import numpy as np
import pytest
from helpers import noise, tone
from safetensors.numpy import save_file

from asc_keras import Classifier, InputError, complexity, export, models
from asc_keras.config import load_experiment
from asc_keras.features import front_end_from
from asc_keras.models import MODELS
from asc_keras.training import prune, settle_statistics
from asc_keras.weights import imagenet


def trainable(model):
    return sum(int(np.prod(weight.shape)) for weight in model.trainable_weights)


def from_experiment(name, **changes):
    settings = load_experiment(name)
    front_end = front_end_from(settings.features.model_dump())
    return MODELS.bind(settings.model.name, settings.model.options | changes)(front_end.input_shape(1), 10), front_end


@pytest.mark.parametrize(
    ("name", "values", "macs"),
    [("cp_mobile", 61_148, 29_419_156), ("cp_mobile_2023", 126_952, 28_893_268), ("tf_sepnet", 126_858, 29_419_648)],
)
def test_values_and_torchinfo_macs_are_the_published_layouts(name, values, macs):
    model = from_experiment(name)[0]
    size = complexity.measure(model, "dcase2024")
    assert (trainable(model), size.bytes, size.macs) == (values, 2 * values, macs)


@pytest.mark.parametrize(
    ("build", "values"),
    [
        (models.cp_mobile, 61_148),
        (models.bc_resnet, 314_640),
        (lambda: models.bc_resnet(filters=10), 8_005),
        (lambda: models.tf_sepnet(filters=40), 52_290),
    ],
)
def test_defaults_and_other_widths(build, values):
    assert trainable(build()) == values


@pytest.mark.parametrize(
    ("name", "narrow", "precision", "form"),
    [
        ("cp_mobile", {}, "float16", "waveform"),
        ("cp_mobile_2023", {"base_filters": 8}, "int8", "features"),
        ("bc_resnet", {"filters": 4}, "int8", "waveform"),
        ("tf_sepnet", {"filters": 8}, "float32", "waveform"),
    ],
)
def test_each_is_saved_loaded_and_exported_with_its_front_end(name, narrow, precision, form, tmp_path):
    model, front_end = from_experiment(name, **narrow)
    sounds = [
        tone(300 * n, 1, front_end.sample_rate_hz, n) + noise(front_end.sample_rate_hz) / 9**n for n in range(1, 5)
    ]
    inputs = np.stack([front_end.finish(front_end.extract(sound)) for sound in sounds])
    settle_statistics(model, [inputs])
    model.save(tmp_path / "m.keras")
    options = {"labels": list("abcdefghij"), "front_end": front_end, "seconds": 1, "input": form}
    options["examples"] = sounds if form == "waveform" else inputs
    export.to_tflite(keras.saving.load_model(tmp_path / "m.keras"), tmp_path / "m.tflite", precision, **options)
    answer = Classifier(tmp_path / "m.tflite").predict(sounds[0], front_end.sample_rate_hz).probabilities
    np.testing.assert_allclose(list(answer.values()), model(inputs)[0], atol=0.05 if precision == "int8" else 3e-3)
    if name == "cp_mobile":
        budget = replace(complexity.BUDGETS["dcase2023"], macs=("products",))
        assert (
            complexity.measure(tmp_path / "m.tflite", budget).macs == 29_416_448 - (32 * 9 - 1) * 104 * 10
        )  # The head runs once, on the mean.


@pytest.mark.parametrize(
    ("name", "steps"), [("cp_mobile", 2000), ("cp_mobile_device", 200), ("cp_mobile_2023", 0), ("tf_sepnet", 0)]
)
def test_the_warm_up_is_the_published_number_of_steps(name, steps):
    training = load_experiment(name).training
    assert (training.warmup_steps, training.schedule.options.get("warmup_epochs", 0)) == (steps, 0)


def test_the_narrower_pruned_bc_resnet_of_the_docs_is_within_the_2021_rules():
    prune(model := models.bc_resnet(filters=60), 0.89)
    assert complexity.measure(model, "dcase2021", "int8").within_budget


def test_imagenet_weights_land_in_their_layers_with_the_colours_summed(tmp_path):
    tensors, rng = {}, np.random.default_rng(0)

    def add(kernel, norm, *shape):
        tensors[f"{kernel}.weight"] = rng.standard_normal(shape, np.float32)
        for name in ("weight", "bias", "running_mean", "running_var"):
            tensors[f"{norm}.{name}"] = rng.random(shape[0], np.float32)

    add("conv1", "bn1", 64, 3, 7, 7)
    for stage, (before, width) in enumerate([(64, 64), (64, 128), (128, 256), (256, 512)], 1):
        add(f"layer{stage}.0.downsample.0", f"layer{stage}.0.downsample.1", width, before, 1, 1)
        for block, number in np.ndindex(2, 2):
            at = f"layer{stage}.{block}"
            add(f"{at}.conv{number + 1}", f"{at}.bn{number + 1}", width, width if block or number else before, 3, 3)
    save_file(tensors, path := tmp_path / "seeded.safetensors")
    model = models.imagenet_resnet18(weights_file=str(path))
    assert trainable(model) == 11_689_512 - 513_000 + 5_130 - 2 * 64 * 49  # torchvision's, with our ends.
    np.testing.assert_allclose(model.get_layer("stem").kernel[2, 5, 0], tensors["conv1.weight"][..., 2, 5].sum(axis=1))
    assert model.get_layer("stage3b_first").kernel[0, 2, 7, 9] == tensors["layer3.1.conv1.weight"][9, 7, 0, 2]
    np.testing.assert_array_equal(
        model.get_layer("stage4a_shortcut_norm").moving_variance, tensors["layer4.0.downsample.1.running_var"]
    )
    first, second = (imagenet.read(str(path), channels=channels) for channels in (1, 3))
    assert first["stage1a_first"][0] is second["stage1a_first"][0]  # The file was not read again.
    np.testing.assert_allclose(second["stem"][0], first["stem"][0].repeat(3, axis=2) / 3)
    assert models.MODELS.pretrained("imagenet_resnet18") == "ImageNet"
    path.write_bytes(path.read_bytes()[:1000])
    with pytest.raises(InputError, match=r"seeded\.safetensors: holds no ResNet-18"):
        models.imagenet_resnet18(weights_file=str(path))
