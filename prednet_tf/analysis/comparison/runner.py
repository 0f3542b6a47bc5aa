"""Trains and scores a variant's seeds, each in an ordinary run folder."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from prednet_tf.analysis.comparison.results import Result
from prednet_tf.analysis.comparison.variants import Variant
from prednet_tf.analysis.evaluation import NotFiniteError, Protocol, evaluate
from prednet_tf.data.split import Split
from prednet_tf.errors import InputError
from prednet_tf.training.devices import Devices
from prednet_tf.training.fresh import fresh_model
from prednet_tf.training.loop import DivergedError, Loop
from prednet_tf.training.position import level_errors
from prednet_tf.training.prediction import Prediction
from prednet_tf.training.recipes import Options
from prednet_tf.training.run_folder import RunFolder
from prednet_tf.training.watcher import Watcher
from prednet_tf.weights.loading import load


class StoppedError(Exception):
    """The watcher asked to stop. The run in progress is saved."""


@dataclass(frozen=True)
class Runner:
    """What all runs of a comparison share.

    Attributes:
        out: The comparison's folder.
        frames: The training split.
        scored: The split to score on.
        protocol: How to score it.
        watcher: Follows each run, and may stop the comparison.
        options: How the loop goes about its work.
        devices: Where it runs.
    """

    out: Path
    frames: Split
    scored: Split
    protocol: Protocol
    watcher: Watcher
    options: Options
    devices: Devices

    def results(self, variant: Variant, seeds: int) -> Iterator[tuple[RunFolder, Result]]:
        """The run and its result, for each seed from 0. What `out` holds already is not done again."""
        protocol, loop = self.protocol, None
        name = f"{self.scored.name}-{protocol.window}-{protocol.horizon}-{self.scored.fingerprint()[:8]}"
        for seed in range(seeds):
            run = RunFolder(self.out / variant.folder / f"seed-{seed}")
            path = run.path / f"result-{name}.json"
            if (result := Result.read(path)) is None:
                if self.watcher.wants_stop():
                    raise StoppedError
                loop = self._loop(variant, seed, run, loop)
                result = self._finish(loop, run)
                result.write(path)
            yield run, result

    def _loop(self, variant: Variant, seed: int, run: RunFolder, earlier: Loop | None) -> Loop:
        """Tracing takes seconds, so a later seed puts its first weights into the earlier one's graphs."""
        model = fresh_model(variant.settings, seed)
        if earlier:
            earlier.task.model.set_weights(model.get_weights())
            model = earlier.task.model
        task = Prediction(model, self.frames, replace(variant.recipe, seed=seed))
        loop = Loop(task, run.path, self.watcher, self.options, self.devices)
        if earlier:
            loop.take_graphs(earlier)
        return loop

    def _finish(self, loop: Loop, run: RunFolder) -> Result:
        try:
            position = loop.run()
        except DivergedError:
            return Result(diverged=True)
        if len(position.history) < loop.recipe.epochs:
            raise StoppedError
        if len(position.history) > loop.recipe.epochs:
            raise InputError(
                f"{run.path} has been trained beyond its {loop.recipe.epochs} epochs. Move it away."
            )
        model, protocol = loop.task.model, self.protocol
        model.set_weights(load(run.model).get_weights())
        try:
            scores = evaluate(model, self.scored, protocol.window, protocol.horizon, survey_ssim=True).scores
        except NotFiniteError:
            return Result(diverged=True)
        return Result(
            False, scores["model"], scores["copy_last"], level_errors(position.best), position.history
        )
