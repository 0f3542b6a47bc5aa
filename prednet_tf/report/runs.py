"""The plot in a run folder."""

import io
from collections.abc import Sequence

from prednet_tf.report.plots import loss_curves
from prednet_tf.training.run_folder import RunFolder


def write_loss_plot(run: RunFolder, history: Sequence[dict[str, float]]) -> None:
    loss_curves(history).savefig(content := io.BytesIO(), format="png", dpi=120)
    run.write(run.loss_plot, content.getvalue())
