"""The figure of a comparison. A user's text in it is never read as a formula."""

from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

_MARKERS = "osD^v"


def accuracy_against_cost(systems: Sequence[dict]) -> Figure:
    """Draw each system's accuracy against its size and against its multiply-accumulates.

    A system has the keys `name`, `accuracy`, `accuracy_spread`, `bytes`, `macs` and `published`.
    """
    figure = Figure(figsize=(11, 4.2), layout="constrained")
    for axes, cost, unit in zip(figure.subplots(1, 2, sharey=True), ("bytes", "macs"), ("bytes", "MACs"), strict=True):
        for number, system in enumerate(systems):
            if not system[cost]:
                continue
            axes.errorbar(
                system[cost],
                system["accuracy"],
                system["accuracy_spread"],
                linestyle="",
                capsize=3,
                color=f"C{number}",
                marker=_MARKERS[number % len(_MARKERS)],
                fillstyle="none" if system["published"] else "full",
                label=f" {system['name']}" if cost == "bytes" else None,  # A name that starts with _ would be hidden.
            )
        costs = [system[cost] for system in systems if system[cost]]
        axes.set(xlabel=unit, xscale="log" if costs and max(costs) > 20 * min(costs) else "linear")
        if axes.get_xscale() == "linear":
            axes.xaxis.set_major_locator(MaxNLocator(5))
        axes.xaxis.set_major_formatter(EngFormatter())
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("macro accuracy")
    for text in figure.legend(loc="outside right upper", frameon=False).get_texts():
        text.set_parse_math(False)
    return figure
