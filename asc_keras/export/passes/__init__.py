"""Rewrites of a float32 graph that keep its outputs and make it faster. They know operators, not models.

Each is a rule for `Graph.rewrite`: it looks at one operator, and returns its replacement or None.
"""

from asc_keras.export.passes import convolutions, mean, nessi, normalization, pooling, shortcuts
from asc_keras.tflite import Graph


def simplify(graph: Graph, *, for_int8: bool = False, spare_macs: bool = False) -> None:
    """Apply every rewrite to the graph, in place.

    Args:
        graph: A float32 graph, as the converter gives it.
        for_int8: Prepare the graph for quantisation.
        spare_macs: Leave out the rewrites that gain speed with more arithmetic.
    """
    graph.rewrite(convolutions.groups_as_depthwise)
    graph.rewrite(normalization.scale_and_shift_in_one_pass)
    graph.rewrite(normalization.scaling_before_max_pool)
    graph.rewrite(shortcuts.absorb_preactivation)
    if not for_int8:  # There, raw features must be normalised before they are rounded.
        graph.rewrite(normalization.scaling_inside_convolution)
    graph.rewrite(normalization.widen_narrow_scaling)
    graph.rewrite(pooling.relu_inside_producer)
    graph.rewrite(mean.mean_before_convolution)
    if for_int8:
        graph.rewrite(convolutions.pad_narrow_image_by_rows)  # In float, XNNPACK pads inside the convolution.
        graph.rewrite(normalization.share_scalings_of_split)
        graph.rewrite(pooling.relu_as_max_pool)
        graph.rewrite(pooling.average_pool_as_depthwise)
    if not spare_macs:
        graph.rewrite(convolutions.channel_padding_as_convolution, widest=32 if for_int8 else 16)
        if for_int8:  # In float, the larger kernel costs bytes and gains no time.
            graph.rewrite(convolutions.merge_narrow_separable)
    graph.rewrite(nessi.mean_of_four_axes)
    graph.rewrite(nessi.split_as_slices)
    graph.rewrite(nessi.dense_with_bias)
    graph.rewrite(nessi.dense_with_two_axes)
