"""Trident A and CP-Mobile in PyTorch, from our weights: channels last, bfloat16, and keeping freed memory."""

from collections.abc import Mapping
from itertools import count

import numpy as np
import torch
from harness import seconds_of
from torch import nn

from asc_keras.common.memory import keeping_all_blocks

Weights = Mapping[str, np.ndarray]


def seconds_per_step(name: str, saved: Weights, batch: int, steps: int) -> float:
    """`saved` has the Keras model's weights by path, and its `answer` for an `example`."""
    model = {"trident_resnet_a": Trident, "cp_mobile": cp_mobile}[name](saved).to(memory_format=torch.channels_last)
    example = torch.from_numpy(saved["example"]).permute(0, 3, 1, 2)
    with torch.no_grad():
        np.testing.assert_allclose(model.eval()(example).mean((2, 3)).softmax(1), saved["answer"], atol=1e-4)
    x = torch.randn(batch, *example.shape[1:]).contiguous(memory_format=torch.channels_last)
    targets = torch.arange(batch) % saved["answer"].shape[1]
    optimizer = torch.optim.SGD(model.train().parameters(), 0.01, momentum=0.9, weight_decay=1e-3)
    if name == "cp_mobile":
        optimizer = torch.optim.AdamW(model.parameters(), fused=True)

    def step() -> None:
        with torch.autocast("cpu", torch.bfloat16):
            loss = nn.functional.cross_entropy(model(x).mean((2, 3)).float(), targets)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    with keeping_all_blocks():
        seconds_of(step, 2)
        return seconds_of(step, steps)


class Trident(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.branches = nn.ModuleList(_branch(weights, name) for name in ("low", "middle", "high"))
        self.head = nn.Sequential(_unit(weights, "head"), _unit(weights, "classes"), _norm(weights, "classes_norm"))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        ranges = (bands.contiguous(memory_format=torch.channels_last) for bands in x.split([64, 64, 128], dim=2))
        return self.head(torch.cat([branch(bands) for branch, bands in zip(self.branches, ranges, strict=True)], dim=2))


class Sum(nn.Module):
    def __init__(self, main: nn.Module, shortcut: nn.Module) -> None:
        super().__init__()
        self.main, self.shortcut = main, shortcut

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.main(x) + self.shortcut(x)


def cp_mobile(weights: Weights) -> nn.Module:
    def unit(name: str, stride: int | tuple[int, int] = 1) -> list[nn.Module]:
        return [_convolution(weights, name, stride), _norm(weights, f"{name}_norm", 1e-5), nn.ReLU(inplace=True)]

    layers = [*unit("stem1", 2), *unit("stem2", 2)]
    for number, stride in zip(count(1), [1, 1, (1, 2), (2, 1), 1, 1]):
        name = f"block{number}"
        main = nn.Sequential(*unit(f"{name}_expand"), *unit(f"{name}_depthwise", stride), *unit(f"{name}_project")[:2])
        shortcut = nn.Identity() if stride == 1 else nn.AvgPool2d(3, stride, 1)
        layers += [Sum(main, shortcut) if main[0].in_channels == main[-1].num_features else main, nn.ReLU(inplace=True)]
    return nn.Sequential(*layers, *unit("classes")[:2])


def _branch(weights: Weights, name: str) -> nn.Module:
    layers = [_unit(weights, f"{name}_stem", relu=False)]
    for number, added in enumerate([0, 16, 32], 1):
        units = [_unit(weights, f"{name}_block{number}/{unit}") for unit in ("first", "second")]
        widened = nn.Sequential(nn.AvgPool2d(2), nn.ConstantPad3d((0, 0, 0, 0, 0, added), 0))
        main = nn.Sequential(*[nn.MaxPool2d(2)] * (added > 0), *units)
        layers.append(Sum(main, widened if added else nn.Identity()))
    return nn.Sequential(*layers)


def _unit(weights: Weights, name: str, relu: bool = True) -> nn.Module:
    convolutions = [_convolution(weights, f"{name}/{kind}") for kind in ("depthwise", "pointwise")]
    return nn.Sequential(_norm(weights, f"{name}/norm"), *[nn.ReLU(inplace=True)] * relu, *convolutions)


def _convolution(weights: Weights, name: str, stride: int | tuple[int, int] = 1) -> nn.Module:
    kernel, is_depthwise = torch.from_numpy(weights[f"{name}/kernel"]), name.endswith("depthwise")
    size, _, channels, _ = kernel.shape
    kernel = kernel.permute(2, 3, 0, 1) if is_depthwise else kernel.permute(3, 2, 0, 1)
    layer = nn.Conv2d(
        channels, len(kernel), size, stride, size // 2, groups=channels if is_depthwise else 1, bias=False
    )
    layer.load_state_dict({"weight": kernel})
    return layer


def _norm(weights: Weights, name: str, epsilon: float = 1e-3) -> nn.Module:
    names = {"weight": "gamma", "bias": "beta", "running_mean": "moving_mean", "running_var": "moving_variance"}
    layer = nn.BatchNorm2d(len(weights[f"{name}/gamma"]), epsilon)
    layer.load_state_dict({key: torch.from_numpy(weights[f"{name}/{ours}"]) for key, ours in names.items()})
    return layer
