"""What commands show: messages, progress bars, and nothing of TensorFlow's start-up."""

import gc
import importlib
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import rich.progress
from rich.console import Console

from prednet_tf.progress import Progress

# Markup is off, so that a file named [red] stays text.
output = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
_messages = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def _printable(text: str) -> str:
    return text.encode(errors="replace").decode()


def say(result: str) -> None:
    # On one terminal, only the bar's own console can print without tearing it.
    (_messages if output.is_terminal and _messages.is_terminal else output).print(_printable(result))


def tell(message: str) -> None:
    _messages.print(_printable(message))


def tell_from_handler(message: str) -> None:
    """For a signal handler, which may have interrupted a print, and must not fail on a closed pipe."""
    over_the_bar = "\r\x1b[K" if _messages.is_terminal else ""
    with suppress(OSError):
        os.write(2, f"{over_the_bar}{message}\n".encode())


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """One bar with the time remaining, on a terminal only. It starts over for each new task."""
    columns = (
        rich.progress.TextColumn("{task.description}", markup=False),
        rich.progress.BarColumn(),
        rich.progress.TaskProgressColumn(),
        rich.progress.TimeRemainingColumn(),
        rich.progress.TextColumn("{task.fields[left]}"),
    )
    with rich.progress.Progress(
        *columns,
        console=_messages,
        transient=True,
        refresh_per_second=2,
        speed_estimate_period=300,
        redirect_stdout=False,
        disable=not _messages.is_terminal,
    ) as bar:

        def update(task: str, done: int, total: int | None) -> None:
            if bar.tasks and (bar.tasks[0].total != total or done < bar.tasks[0].completed):
                bar.remove_task(bar.task_ids[0])
            if not bar.tasks:
                bar.add_task(task, total=total, completed=done, left="left" if total else "")
            bar.update(bar.task_ids[0], description=task, completed=done)

        yield update


def prefer_onednn() -> None:
    """TensorFlow leaves oneDNN off on most CPUs without AVX-512, though it is faster there too."""
    if platform.machine() in ("x86_64", "AMD64") and "tensorflow" not in sys.modules:
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")


def load_tensorflow() -> None:
    """Imports TensorFlow without the banner that it writes before it reads its log level."""
    is_first = "tensorflow" not in sys.modules
    sys.stderr.flush()
    stderr = os.dup(2)
    gc.disable()  # the import's objects all stay, and searching them for garbage takes seconds
    try:
        with open(os.devnull, "w") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), 2)
            importlib.import_module("tensorflow").get_logger().setLevel("ERROR")
    finally:
        if is_first:
            gc.freeze()
        gc.enable()
        os.dup2(stderr, 2)
        os.close(stderr)
