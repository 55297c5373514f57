import keras
import numpy as np
from helpers import noise

from asc_keras import models

TORCHVISION_RESNET18 = 11_689_512


def trainable(model):
    return sum(np.prod(weight.shape) for weight in model.trainable_weights)


def test_without_attention_it_is_resnet18_with_another_stem_and_head():
    stem, head = 64 * (7 * 7 * 3 - 3 * 3), 513 * (1000 - 10)
    assert trainable(models.cbam_resnet18(attention=False)) == TORCHVISION_RESNET18 - stem - head


def test_with_attention_it_has_11_26_million_values_and_resnets_strides():
    model = models.cbam_resnet18()
    assert round(trainable(model) / 1e6, 2) == 11.26
    last_map = keras.Model(model.input, model.get_layer("mean").input)
    assert last_map(noise(1, 512, 96, 1)).shape == (1, 16, 3, 512)


def test_the_baseline_averages_a_small_networks_answers_for_each_frame():
    model, x = models.dcase2020_baseline(), noise(2, 512, 5, 1)
    assert model.count_params() == 513 * 512 + 513 * 128 + 129 * 10
    np.testing.assert_allclose(model(x), np.mean([model(x[:, :, [n]]) for n in range(5)], axis=0), atol=1e-6)
