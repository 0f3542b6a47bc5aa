"""`prednet info`."""

import math

from rich import box
from rich.table import Table

from prednet_tf.cli.console import output, say
from prednet_tf.cli.options import Connectivity, Kernels, Model, ModelJson, open_to_run, summarize


def info(
    model: Model, model_json: ModelJson = None, kernels: Kernels = None, connectivity: Connectivity = None
) -> None:
    """Show a model's levels, links and parameter counts."""
    loaded = open_to_run(model, model_json, kernels, connectivity)

    from prednet_tf.report.wiring import links

    architecture = loaded.prednet.architecture
    wired = links(architecture)

    def inputs(kind: str, level: int) -> list[str]:
        found = (link for link in wired if link.end == (kind, level))
        return [f"{source}{its_level}({'t-1' if late else 't'})" for (source, its_level), _, late in found]

    counts = [0] * architecture.levels
    for name, shape in architecture.weight_shapes().items():
        role, index, _ = name.rsplit("_", 2)
        counts[int(index) + (role == "a")] += math.prod(shape)  # a_l makes A_(l+1)

    table = Table("Level", "Scale", "A", "R", "Target", "R reads", "Loss", "Parameters", box=box.SIMPLE_HEAD)
    for level, count in enumerate(counts):
        reads = inputs("R", level) + ["motion"] * (architecture.motion and not level)
        table.add_row(
            str(level),
            f"1/{2**level}",
            *(str(architecture.channels(kind, level)) for kind in "AR"),
            *(inputs("A", level) or ["frame"]),
            ", ".join(reads),
            f"{loaded.layer_loss_weights[level]:g}",
            f"{count:,}",
        )
    say(f"{model}: {summarize(loaded)}.")
    output.print(table, soft_wrap=False)
    shown = {"stack_sizes", "R_stack_sizes", "connectivity", "cell", "upsampling", "layer_loss_weights"}
    described = {"preparation": loaded.preparation.describe()} if loaded.preparation else {}
    for name, value in (loaded.settings | described).items():
        if name not in shown:
            say(f"{name}: {value}")
