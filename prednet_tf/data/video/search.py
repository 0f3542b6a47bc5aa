"""From the paths that a user names to the recordings in them."""

import itertools
import logging
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

import natsort
import numpy as np

from prednet_tf.data.video import arrays, images, movies
from prednet_tf.data.video.source import NoFramesError, Source
from prednet_tf.errors import InputError
from prednet_tf.files import PathLike, as_path

_SUFFIXES = movies.SUFFIXES | images.SUFFIXES | images.TIFF_SUFFIXES | arrays.SUFFIXES
HIDDEN = (".", "__MACOSX", "@eaDir")
_MANY = 5  # pictures for each other file, from which a folder is one of frames
_SIGN = r"(?:(?<![^_ =])-)?"  # in frame-1, the dash is no minus
_NUMBER = re.compile(rf"({_SIGN}\d+(?:\.\d+)?)")
_natural = natsort.natsort_keygen(alg=natsort.ns.IGNORECASE)
logger = logging.getLogger(__name__)


def find_sources(paths: Iterable[PathLike], key: str | None = None) -> list[Source]:
    """The recordings in files and folders, each once, whatever the order and spelling of the paths.

    Args:
        paths: Video, image and array files, and folders of them at any depth.
        key: Which arrays to take from a file of several.
    """
    folders: dict[Path, dict[Path, bool]] = defaultdict(dict)
    seen = set()
    for path in map(as_path, paths):
        if not path.exists():
            raise InputError(f"{path} does not exist.")
        files = list(walk(path, _SUFFIXES)) if path.is_dir() else [path]
        if not files:
            hint = " For a data folder, name one of its X_*.hkl files." if any(path.glob("X_*.hkl")) else ""
            raise InputError(f"{path} holds no video, image or array files.{hint}")
        for file in files:
            # A frame may be a link to another, to repeat it. A recording must not be in two splits.
            is_frame = file.suffix.lower() in images.STILL_SUFFIXES
            identity = file.parent.resolve() / file.name if is_frame else file.resolve()
            if identity not in seen:
                seen.add(identity)
                folders[file.parent][file] = file is path
    ordered = sorted(folders, key=lambda folder: [_natural(part) for part in folder.absolute().parts])
    return [source for folder in ordered for source in _folder_sources(folders[folder], key)]


def walk(root: Path, suffixes: set[str]) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise error

    visited = set()
    for folder, inner, names in os.walk(root, onerror=refuse, followlinks=True):
        real = Path(folder).resolve()
        inner[:] = [] if real in visited else [name for name in inner if not name.startswith(HIDDEN)]
        visited.add(real)
        files = (Path(folder, name) for name in names if not name.startswith(HIDDEN))
        yield from (file for file in files if file.suffix.lower() in suffixes)


def _open(path: Path, key: str | None) -> list[Source]:
    suffix = path.suffix.lower()
    if suffix in images.SUFFIXES:
        return images.open_image(path)
    if suffix in images.TIFF_SUFFIXES:
        return images.open_tiff(path)
    if suffix in arrays.SUFFIXES | {".hkl"}:
        return arrays.open_arrays(path, key)
    return movies.open_movie(path)


def _folder_sources(files: dict[Path, bool], key: str | None) -> list[Source]:
    """One folder's recordings. `files` says of each whether the user named it."""
    if len(files) == 1 and all(files.values()):
        return _open(next(iter(files)), key)
    stills, whole = [], []
    for file in sorted(files, key=_order):
        try:
            found = _open(file, key)
        except NoFramesError:
            if files[file]:
                raise
            leave_out([file], "no frames in it")
            continue
        if sum(source.length for source in found) > 1:
            whole += found
        else:
            stills.append(file)
    if len(stills) < _MANY * len({source.path for source in whole}):
        leave_out([file for file in stills if not files[file]], "a picture among recordings")
        stills = [file for file in stills if files[file]]
    else:
        # It may be what the frames were taken from, and would put them into two splits.
        leave_out([source.path for source in whole if not files[source.path]], "a recording among frames")
        whole = [source for source in whole if files[source.path]]
    return whole + _sequences(stills, key)


def _order(file: Path) -> Any:
    """frame2 before frame10, the time stamp t1.25 before t1.5, and slice_-2 before slice_-1."""
    before, *rest = _NUMBER.split(file.stem)
    if len(rest) != 2:
        return _natural(file.stem)
    return before.casefold(), Decimal(rest[0]), rest[1].casefold()


def _sequences(stills: Sequence[Path], key: str | None) -> list[Source]:
    """Pictures whose names differ only in their numbers are one recording, if most are named so."""
    alike = defaultdict(list)
    for file in stills:
        name = unicodedata.normalize("NFC", file.stem).casefold()
        alike[re.sub(rf"{_SIGN}[\d.]+", "*", name)].append(file)
    series = {pattern: files for pattern, files in alike.items() if len(files) > 1}
    if 2 * sum(map(len, series.values())) <= len(stills):
        return [_sequence(stills, "", key)] if stills else []
    leave_out([files[0] for files in alike.values() if len(files) == 1], "not named like the frames")
    return [_sequence(files, f"/{name}" * (len(series) > 1), key) for name, files in series.items()]


def _sequence(files: Sequence[Path], part: str, key: str | None) -> Source:
    for one, other in itertools.pairwise(files):
        if _order(one) == _order(other):
            raise InputError(f"{one} and {other.name} have the same place in the order. Remove one.")

    def decode(numbers: range) -> Iterator[np.ndarray]:
        for number in numbers:
            yield from _open(files[number], key)[0].decode(range(1))

    return Source(files[0].parent, len(files), _open(files[0], key)[0].size, decode, part, files)


def leave_out(files: Sequence[Path], reason: str) -> None:
    if files := list(dict.fromkeys(files)):
        more = f" and {len(files) - 1:,} more" if len(files) > 1 else ""
        logger.warning("Left out %s%s: %s.", files[0], more, reason)
