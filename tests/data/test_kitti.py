import io
import zipfile

import numpy as np
import pytest
from PIL import Image

from prednet_tf import InputError
from prednet_tf.data import Split
from prednet_tf.data.folder import FILE_NAMES
from prednet_tf.data.kitti import HELD_OUT, build_from_raw, drive_categories, process_frame
from tests.server import zipped

DRIVES = {f"2011_09_26_drive_{number:04}": number for number in (1, 5, 70, 104)}
OTHER_CAMERA = 1_000_000


def png(shade):
    """A frame of one shade inside the crop, with noise outside it to give the file some size."""
    pixels = np.full((94, 310, 3), shade, "uint8")
    pixels[:, :80] = np.random.default_rng(shade).integers(0, 256, (94, 80, 3))
    content = io.BytesIO()
    Image.fromarray(pixels).save(content, "PNG")
    return content.getvalue()


def drive_zip(drive):
    root = f"2011_09_26/{drive}_sync"
    frames = {f"{root}/image_03/data/{n:010}.png": png(DRIVES[drive] + n) for n in (2, 0, 1)}
    stray = {f"{root}/image_03/data/._0000000000.png": b"x", f"{root}/image_03/timestamps.txt": b"x"}
    return zipped(frames | stray | {f"{root}/image_02/data/0000000000.png": bytes(OTHER_CAMERA)})


@pytest.fixture
def mirror(server):
    server.files = {f"/{drive}/{drive}_sync.zip": drive_zip(drive) for drive in DRIVES}
    return server


def check(out):
    assert sorted(path.name for path in out.iterdir()) == sorted(FILE_NAMES)
    for name, drives in {
        "train": [("city", 1)],
        "val": [("city", 5)],
        "test": [("city", 104), ("road", 70)],
    }.items():
        split = Split(out, name)
        assert split.sources == [
            f"{kind}-2011_09_26_drive_{n:04}_sync" for kind, n in drives for _ in range(3)
        ]
        shades = np.array([n + time for _, n in drives for time in range(3)])
        np.testing.assert_array_equal(split.frames, np.tile(shades[:, None, None, None], (1, 128, 160, 3)))


def test_the_drive_table():
    assert len(drive_categories()) == 61
    assert [drive_categories()[drive] for drive in HELD_OUT] == ["city", "city", "residential", "road"]


def test_a_real_frame_is_processed_as_the_original_does(external):
    with Image.open(external / "kitti-raw-frame/raw.png") as raw:
        processed = process_frame(raw)
    with Image.open(external / "kitti-raw-frame/processed.png") as expected:
        np.testing.assert_array_equal(processed, expected)


def test_only_the_one_cameras_frames_are_transferred(mirror, tmp_path):
    build_from_raw(tmp_path, mirror.url, list(DRIVES))
    check(tmp_path)
    assert mirror.sent < OTHER_CAMERA


def test_a_cut_off_transfer_resumes(mirror, tmp_path):
    build_from_raw(tmp_path / "whole", mirror.url, list(DRIVES))
    whole, mirror.cut_at, mirror.sent = mirror.sent, mirror.sent - 5000, 0
    with pytest.raises(InputError, match="_sync.zip"):  # noqa: RUF043
        build_from_raw(tmp_path / "out", mirror.url, list(DRIVES))
    assert not list((tmp_path / "out").glob("*.hkl"))
    mirror.cut_at, mirror.sent = None, 0
    build_from_raw(tmp_path / "out", mirror.url, list(DRIVES))
    check(tmp_path / "out")
    assert mirror.sent < whole - 10 * len(png(0))


@pytest.mark.parametrize("unpacked", [False, True])
def test_zips_and_folders_on_disk(tmp_path, unpacked):
    (raw := tmp_path / "raw/city").mkdir(parents=True)
    for drive in DRIVES:
        if unpacked:
            zipfile.ZipFile(io.BytesIO(drive_zip(drive))).extractall(raw / f"{drive}_sync")
        else:
            (raw / f"{drive}_sync.zip").write_bytes(drive_zip(drive))
    build_from_raw(tmp_path / "out", str(raw.parent))
    check(tmp_path / "out")


def test_failures_are_named_and_write_no_data(mirror, tmp_path):
    def refused(message, origin=mirror.url, drive="2011_09_26_drive_0001"):
        with pytest.raises(InputError, match=message):
            build_from_raw(tmp_path, origin, [drive])
        assert not list(tmp_path.rglob("*.hkl"))

    address = "/2011_09_26_drive_0001/2011_09_26_drive_0001_sync.zip"
    refused("'drive_7' is not one of PredNet's drives", drive="drive_7")
    refused(r"0002_sync\.zip: the server answered 404", drive="2011_09_26_drive_0002")
    refused("holds no 2011_09_26_drive_0001_sync.zip", origin=str(tmp_path))
    mirror.files[address] = zipped({"2011_09_26_drive_0001_sync/image_03/data/0.png": png(0)[:500]})
    refused(r"Cannot read .*0\.png")
    mirror.files[address] = zipped({"../2011_09_26_drive_0001_sync/image_03/data/0.png": png(0)})
    refused("points outside")
    mirror.files[address], mirror.ranges = b"<html>Sign in</html>", False
    refused("sign-in page")
