"""The original's data folder, built from KITTI's raw drives (Geiger, Lenz, Stiller and Urtasun, 2013)."""

import csv
import io
import shutil
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib import resources
from pathlib import Path, PurePosixPath

import numpy as np
import remotezip
import requests
from PIL import Image

from prednet_tf.data.download import TIMEOUT, explained, is_url, safe_members
from prednet_tf.data.folder import SPLITS, Recording, write_folder
from prednet_tf.errors import InputError
from prednet_tf.files import replacing
from prednet_tf.progress import Progress, silent

RAW_URL = "https://s3.eu-central-1.amazonaws.com/avg-kitti/raw_data"
LICENCE = (
    "KITTI is by Geiger, Lenz, Stiller and Urtasun (2013), under CC BY-NC-SA 3.0: "
    "credit them, share alike, and make no commercial use of it."
)
FRAME_SHAPE = (128, 160, 3)
# In the original's order.
HELD_OUT = {
    "2011_09_26_drive_0005": "val",
    "2011_09_26_drive_0104": "test",
    "2011_09_26_drive_0079": "test",
    "2011_09_26_drive_0070": "test",
}


def drive_categories() -> dict[str, str]:
    """The 61 drives that PredNet uses, each with its category."""
    table = resources.files(__package__).joinpath("kitti_drives.tsv").read_text()
    return {row["drive"]: row["category"] for row in csv.DictReader(table.splitlines(), delimiter="\t")}


def process_frame(image: Image.Image) -> np.ndarray:
    """Resizes to the height of 128 and keeps the central 160 columns, as the original does."""
    height, width, _ = FRAME_SHAPE
    full_width = round(image.width * height / image.height)
    if full_width < width:
        raise ValueError(f"at {image.width}x{image.height} it is too narrow to be a KITTI frame")
    resized = np.asarray(image.convert("RGB").resize((full_width, height), Image.Resampling.BILINEAR))
    left = (full_width - width) // 2
    return resized[:, left : left + width]


def build_from_raw(
    out: Path,
    origin: str = RAW_URL,
    drives: Sequence[str] | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> None:
    """Writes a data folder from raw drives. After an interruption, finished frames are not fetched again.

    Args:
        out: The data folder.
        origin: The drives' base URL; or a drive's zip, or a folder of zips or unpacked drives.
        drives: Names such as "2011_09_26_drive_0005". By default all, or all that are on disk.
        overwrite: Whether to replace a data folder that is already there.
        progress: Told of each frame.
    """
    categories = drive_categories()
    wanted = [drive.removesuffix("_sync") for drive in drives or categories]
    if unknown := [drive for drive in wanted if drive not in categories]:
        raise InputError(f"{unknown[0]!r} is not one of PredNet's drives, such as {next(iter(categories))}.")
    if is_url(origin):
        places = {drive: f"{origin.rstrip('/')}/{drive}/{drive}_sync.zip" for drive in wanted}
    else:
        places = _find_drives(Path(origin), wanted)
        if (missing := [drive for drive in wanted if drive not in places]) and (drives or not places):
            raise InputError(
                f"{origin} holds no {missing[0]}_sync.zip, nor such a folder with image_03/data."
            )
    ordered = [drive for drive in dict.fromkeys([*HELD_OUT, *categories]) if drive in places]
    ordered.sort(key=lambda drive: SPLITS.index(HELD_OUT.get(drive, "train")))
    cache = out / ".raw-frames"

    def recordings(split: str) -> Iterator[Recording]:
        for number, drive in enumerate(ordered, 1):
            if HELD_OUT.get(drive, "train") == split:
                task = f"Drive {number} of {len(ordered)}"
                frames = _drive_frames(places[drive], drive, cache / drive, task, progress)
                yield f"{categories[drive]}-{drive}_sync", frames

    write_folder(out, {split: recordings(split) for split in SPLITS}, FRAME_SHAPE, overwrite=overwrite)
    shutil.rmtree(cache)


def _find_drives(root: Path, drives: Sequence[str]) -> dict[str, str]:
    paths = [root, *root.rglob("*_sync*")]
    zips = {path.stem: path for path in paths if path.suffix == ".zip" and path.is_file()}
    found = zips | {path.name: path for path in paths if (path / "image_03/data").is_dir()}
    return {drive: str(found[f"{drive}_sync"]) for drive in drives if f"{drive}_sync" in found}


@contextmanager
def _open_drive(place: str, drive: str) -> Iterator[tuple[list[str], Callable[[str], bytes]]]:
    """The names of a drive's right-hand colour frames, and a way to read one."""
    with explained(place), ExitStack() as stack:
        if not is_url(place) and Path(place).is_dir():
            names = [path.as_posix() for path in Path(place).glob("image_03/data/*")]
            read = lambda name: Path(name).read_bytes()  # noqa: E731
        else:
            archive = stack.enter_context(
                remotezip.RemoteZip(place, session=stack.enter_context(requests.Session()), timeout=TIMEOUT)
                if is_url(place)
                else zipfile.ZipFile(place)
            )
            names, read = [member.filename for member in safe_members(archive, place)], archive.read
        pattern = f"{drive}_sync/image_03/data/[0-9]*.png"
        yield sorted(name for name in names if PurePosixPath(name).match(pattern)), read


def _drive_frames(place: str, drive: str, cache: Path, task: str, progress: Progress) -> np.ndarray:
    frames = []
    with _open_drive(place, drive) as (names, read):
        if not names:
            raise InputError(f"{place} holds no {drive}_sync/image_03/data/*.png.")
        for name in names:
            kept = cache / f"{PurePosixPath(name).stem}.npy"
            if not kept.exists():
                content = io.BytesIO(read(name))
                try:
                    frame = process_frame(Image.open(content))
                except (OSError, ValueError) as error:
                    raise InputError(f"Cannot read {name} of {place}: {error}.") from error
                with replacing(kept) as scratch:
                    np.save(scratch, frame)
            frames.append(np.load(kept))
            progress(task, len(frames), len(names))
    return np.stack(frames)
