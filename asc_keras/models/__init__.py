"""Architectures. Each builder needs no argument and returns an ordinary `keras.Model`."""

from asc_keras.models.baselines import dcase2020_baseline, dcase2021_baseline, dcase2022_baseline
from asc_keras.models.compact import compact_cnn
from asc_keras.models.frame_cnn import frame_cnn
from asc_keras.models.openl3 import openl3_audio
from asc_keras.models.registry import MODELS
from asc_keras.models.resnet import cbam_resnet18, imagenet_resnet18
from asc_keras.models.trident import trident_resnet_a, trident_resnet_b
from asc_keras.models.winners.bcresnet import bc_resnet
from asc_keras.models.winners.cpmobile import cp_mobile
from asc_keras.models.winners.tfsepnet import tf_sepnet
from asc_keras.models.yamnet import audioset_yamnet, small_yamnet, whole_yamnet

__all__ = [
    "MODELS",
    "audioset_yamnet",
    "bc_resnet",
    "cbam_resnet18",
    "compact_cnn",
    "cp_mobile",
    "dcase2020_baseline",
    "dcase2021_baseline",
    "dcase2022_baseline",
    "frame_cnn",
    "imagenet_resnet18",
    "openl3_audio",
    "small_yamnet",
    "tf_sepnet",
    "trident_resnet_a",
    "trident_resnet_b",
    "whole_yamnet",
]
