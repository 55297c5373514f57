"""The Muon optimiser (Jordan et al., 2024), applied to the kernels of convolutions."""

from typing import Any

import keras
from keras import ops
from pydantic import NonNegativeFloat, PositiveFloat

from asc_keras.training.optimizers import OPTIMIZERS


class MuonForConvolutions(keras.optimizers.Muon):
    """Keras' Muon takes only 2-D kernels. This one takes those of convolutions, as matrices, and leaves the head."""

    def _should_use_adamw(self, variable: keras.Variable) -> bool:
        return len(variable.shape) != 4 or variable.shape[-1] == 1  # A depthwise kernel mixes no channels.

    def zeropower_via_newtonschulz5(self, x: Any, steps: int) -> Any:
        matrix = ops.reshape(x, (-1, x.shape[-1]))
        orthogonal = super().zeropower_via_newtonschulz5(matrix, steps)
        return ops.reshape(super().lr_adjust(orthogonal), x.shape)

    def lr_adjust(self, x: Any) -> Any:
        return x  # The update was scaled while it was a matrix.


@OPTIMIZERS.register("muon")
def muon(
    learning_rate: float, *, adam_rate_share: PositiveFloat = 0.25, weight_decay: NonNegativeFloat = 0.0
) -> keras.Optimizer:
    """Return Muon, whose orthogonal updates of the convolutions learn in fewer steps than Adam's.

    Args:
        learning_rate: That of the convolutions' kernels.
        adam_rate_share: The other weights are trained by Adam, at this share of the rate.
        weight_decay: Decoupled, and for the convolutions' kernels alone.
    """
    return MuonForConvolutions(
        learning_rate,
        adam_lr_ratio=adam_rate_share,
        weight_decay=weight_decay,
        adam_weight_decay=None,
        momentum=0.9,
        ns_steps=4,
    )
