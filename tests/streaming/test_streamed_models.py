from functools import cache

import keras
import numpy as np
import pytest
from helpers import as_if_trained, noise
from keras import layers, ops

from asc_keras import models, streaming, tflite
from asc_keras.export import to_tflite
from asc_keras.models.yamnet import small_yamnet

SHAPE = (16, 45, 1)


def model_of(function, shape=SHAPE):
    inputs = keras.Input(shape)
    return keras.Model(inputs, function(inputs))


def many_kinds_of_layer(x):
    differences = ops.abs(x[:, :, 1:] - x[:, :, :-1])
    maps = layers.Conv2D(4, (3, 5), strides=(2, 1), padding="same", activation="relu")(x)
    maps = maps + layers.DepthwiseConv2D(3, dilation_rate=(1, 2), padding="same")(maps)
    maps = layers.MaxPooling2D(3, 2, padding="same")(maps - 1)
    maps = layers.Conv2D(3, (1, 2), strides=(1, 3))(layers.ZeroPadding2D((1, 2))(maps))
    sequence = layers.Reshape((maps.shape[2], -1))(ops.transpose(maps, (0, 2, 1, 3)))
    sequence = layers.Dense(5, "tanh")(layers.Conv1D(6, 3, padding="causal")(sequence))
    whole = layers.AveragePooling2D(maps.shape[1:3])(maps)
    pooled = [ops.mean(differences, axis=(2, 3)), ops.min(sequence, axis=1), ops.sum(sequence, axis=1)]
    return ops.concatenate([*pooled, ops.max(maps, axis=(1, 2)), layers.Flatten()(whole)], axis=1)


BUILDERS = {
    "default": lambda: small_yamnet((64, 101, 1), 3),
    "trident_a": lambda: models.trident_resnet_a((16, 45, 3), 3, filters=(4, 8), head_filters=4),
    "trident_b": lambda: models.trident_resnet_b((24, 45, 3), 3, filters=(4, 4), head_filters=4),
    "many_kinds": lambda: model_of(many_kinds_of_layer),
}


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    @cache
    def export(name, precision):
        keras.utils.set_random_seed(0)
        model = as_if_trained(BUILDERS[name]())
        examples = noise(4, *model.input_shape[1:])
        return to_tflite(model, tmp_path_factory.mktemp(name) / "m.tflite", precision, examples=examples).path

    return lambda *arguments: export(*arguments).read_bytes()


@pytest.mark.parametrize(
    ("name", "precision"),
    [("default", "int8"), ("trident_a", "int8"), ("trident_b", "float16"), ("many_kinds", "float32")],
)
def test_a_stream_of_one_window_gives_the_files_outputs_in_chunks_of_any_size(exported, name, precision):
    content = exported(name, precision)
    graph = tflite.parse(content)
    features = noise(*graph.inputs[0].shape[1:], seed=1)
    (expected,) = tflite.Interpreter(content).run([features])
    model = streaming.convert(graph)
    assert tflite.serialize(graph) == tflite.serialize(tflite.parse(content))
    for planned, pushed in [(1, 1), (7, 7), (3, 200)]:
        stream = streaming.Stream(model, planned)
        for start in range(0, features.shape[1], pushed):
            stream.push(features[:, start : start + pushed])
        np.testing.assert_allclose(stream.outputs()[0], expected, atol=0.01 if precision == "int8" else 1e-4)


@pytest.mark.parametrize(("name", "precision"), [("trident_a", "int8"), ("many_kinds", "float32")])
def test_stages_of_one_row_need_no_more_than_their_capacity_and_make_the_same_rows(exported, name, precision):
    """This is how a microcontroller runs them."""
    model = streaming.convert(tflite.parse(exported(name, precision)))
    _, _, bands, channels = model.features.shape
    features = noise(bands, 70, channels)
    taps = [tap for stage in model.stages for tap in stage.inputs]
    made = {rows: [] for rows in [model.features, *(rows for stage in model.stages for rows in stage.outputs)]}
    next_row = {tap: -tap.padding_before for tap in taps}
    most_held = dict.fromkeys(taps, 0)
    interpreters = [tflite.Interpreter(tflite.serialize(stage.graph())) for stage in model.stages]
    for frame in features.swapaxes(0, 1):
        made[model.features].append(frame[None, None])
        for stage, interpreter in zip(model.stages, interpreters, strict=True):
            held = {tap: len(made[tap.source]) - next_row[tap] for tap in stage.inputs}
            most_held.update({tap: max(count, most_held[tap]) for tap, count in held.items()})
            if all(count >= tap.span for tap, count in held.items()):
                inputs = []
                for tap in stage.inputs:
                    padding = np.full(tap.shape, tap.fill, tap.dtype)
                    rows = range(next_row[tap], next_row[tap] + tap.span)
                    inputs.append(np.concatenate([padding if n < 0 else made[tap.source][n] for n in rows], axis=1))
                    next_row[tap] += tap.stride
                for rows, values in zip(stage.outputs, interpreter.run(inputs), strict=True):
                    made[rows].append(values)
    assert {tap.capacity - most_held[tap] for tap in taps} in ({0}, {0, 1})

    stream = streaming.Stream(model, 70, history_frames=70)
    stream.push(features)
    for pool in model.pools:
        rows = np.array(made[pool.source], np.float32).reshape(len(made[pool.source]), -1)
        together = stream._histories[pool.source].window(0, len(rows))
        np.testing.assert_allclose(rows, together, atol=1 if precision == "int8" else 1e-4)


def test_a_stream_takes_any_floats_but_only_its_own_bands(exported):
    model = streaming.convert(tflite.parse(exported("many_kinds", "float32")))
    single, double = streaming.Stream(model, 7), streaming.Stream(model, 7)
    features = noise(*SHAPE)
    single.push(features)
    double.push(features[:, :0])
    double.push(features.astype(float))
    np.testing.assert_array_equal(single.outputs(), double.outputs())
    with pytest.raises(ValueError, match=r"use \(16, frames, 1\)"):
        single.push(features.swapaxes(0, 1))


def graph_of(function, tmp_path):
    return tflite.parse(to_tflite(model_of(function), tmp_path / "m.tflite", "float32").path.read_bytes())


def test_a_later_window_hears_the_frames_before_it_and_none_after_it(tmp_path):
    convolution = layers.Conv2D(2, 3, padding="same", activation="relu")
    model = streaming.convert(graph_of(lambda x: ops.mean(convolution(x), axis=(1, 2)), tmp_path))
    assert (model.receptive_frames, model.stride_frames) == (3, 1)
    features = noise(16, 300, 1)
    stream = streaming.Stream(model, 20)
    for start in range(0, 300, 20):
        stream.push(np.concatenate([features[:, start : start + 20], noise(16, 2, 1, seed=5)], axis=1), unsettled=2)
    stream.push(features[:, :0])
    expected = convolution(features[None]).numpy()[:, :, -45:].mean(axis=(1, 2))
    np.testing.assert_allclose(stream.outputs()[0], expected, atol=1e-5)
    with pytest.raises(ValueError, match="does not hold"):
        stream.outputs(first_frame=100)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (
            lambda x: ops.max(x - ops.mean(x, axis=2, keepdims=True), axis=(2, 3)),
            r"the SUB layer on \(16, 45, 1\) ahead of any convolution changes each frame by what a MEAN",
        ),
        (
            lambda x: layers.Dense(2)(layers.Flatten()(layers.Conv2D(2, 3)(x))),
            r"the RESHAPE layer on \(14, 43, 2\) after convolution 1 mixes time with another axis",
        ),
        (lambda x: ops.max(x + noise(45, 1), axis=(2, 3)), "ADD .* has a constant of its own for each frame"),
        (lambda x: ops.max(ops.cumsum(x, axis=2), axis=(2, 3)), "CUMSUM .* is not known to be local in time"),
        (lambda x: ops.max(x, axis=(1, 3)), "never pools over time"),
    ],
)
def test_the_layer_that_is_not_local_in_time_is_named(function, message, tmp_path):
    with pytest.raises(streaming.NotStreamable, match=message):
        streaming.convert(graph_of(function, tmp_path))
