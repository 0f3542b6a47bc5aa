"""A run folder, and the checks that keep one run from overwriting another."""

import csv
import io
import json
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from prednet_tf.errors import InputError
from prednet_tf.files import PARTIAL_PREFIX, parse_json, replacing
from prednet_tf.training.config import (
    FORMAT_VERSION,
    IDENTITY,
    Config,
    differences,
    note_versions,
    split_version,
)
from prednet_tf.weights.loading import RUN_MODEL

# The same frames may since have gained a record of their preparation.
_MAY_CHANGE = {"recipe.epochs", "model.preparation"}
_LISTED = 3


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.model = path / RUN_MODEL
        self.config = path / "config.json"
        self.history = path / "history.csv"
        self.checkpoint = path / "checkpoint.h5"
        self.loss_plot = path / "loss.png"
        self.tensorboard = path / "tensorboard"

    @contextmanager
    def claimed(self, config: Config) -> Iterator[None]:
        """Holds the folder for a run with these settings, if it is free, and new or that same run's."""
        self.path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.path / ".lock")
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(f"Another process is training in {self.path}. Choose another --out.") from None
        try:
            self._check_same_run(config)
            for folder in (self.path, self.tensorboard):
                for leftover in folder.glob(f"{PARTIAL_PREFIX}*"):  # of a process killed while writing
                    leftover.unlink()
            yield
        finally:
            lock.release()

    def _check_same_run(self, config: Config) -> None:
        results = [
            path for path in (self.model, self.checkpoint, self.history, self.loss_plot) if path.exists()
        ]
        if not (results or self.config.exists()):
            return
        stored = parse_json(self.config.read_bytes(), self.config) if self.config.exists() else None
        if not (isinstance(stored, dict) and "format_version" in stored and "recipe" in stored):
            name = (results or [self.config])[0].name
            raise InputError(f"{self.path} holds a {name} that is not a run's. Choose another --out.")
        old = split_version(stored, self.config)
        if not results:
            return  # that run saved nothing, so there is nothing to lose
        changed = [text for key, text in differences(old, config, IDENTITY).items() if key not in _MAY_CHANGE]
        if changed:
            lines = changed[:_LISTED] + [f"and {len(changed) - _LISTED} more"] * (len(changed) > _LISTED)
            run = shlex.quote(str(self.path))
            is_prednet = "stack_sizes" in old.get("model", {})  # a PCN has no --config
            way = f"run `prednet train --config {run} --out {run}`" if is_prednet else "give its settings"
            raise InputError(
                "\n  ".join([f"{self.path} holds another run:", *lines])
                + f"\nTo continue it, {way}. For a new run, choose another --out."
            )
        if not self.checkpoint.exists():
            raise InputError(
                f"{self.path} has lost its {self.checkpoint.name}, so it cannot continue. "
                f"Choose another --out, with --from {self.path} to start from its weights."
            )
        note_versions(old, self.config)

    def write(self, path: Path, content: bytes) -> None:
        """Replaces one of the folder's files, or leaves it as it was."""
        try:
            with replacing(path) as scratch:
                scratch.write_bytes(content)
        except OSError as error:
            raise OSError(
                f"Cannot write {path}: {error.strerror}. What was saved before is intact; "
                "once that is put right, the same command continues."
            ) from error

    def write_config(self, config: Config) -> None:
        text = json.dumps({"format_version": FORMAT_VERSION, **config}, indent=2)
        self.write(self.config, f"{text}\n".encode())

    def write_history(self, rows: list[dict[str, float]]) -> None:
        """Cells stay empty where an earlier release did not record the column."""
        text = io.StringIO()
        columns = dict.fromkeys(key for row in rows for key in row)
        writer = csv.DictWriter(text, list(columns), lineterminator="\n")
        writer.writeheader()
        writer.writerows({key: f"{value:.7g}" for key, value in row.items()} for row in rows)
        self.write(self.history, text.getvalue().encode())
