import numpy as np
import pytest

from prednet_tf import InputError
from prednet_tf.data.download import unpack
from tests.server import serving, zipped

FILES = {"a.bin": np.random.default_rng(0).bytes(300_000), "sub/b.bin": b"second"}
ARCHIVE = zipped(
    {"/": b"", "top/unwanted.txt": b"x", **{f"top/{name}": value for name, value in FILES.items()}}
)


def contents(folder, hidden=True):
    files = (path for path in folder.rglob("*") if path.is_file() and (hidden or path.name[0] != "."))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.fixture
def download(server, tmp_path):
    server.files["/x.zip"] = ARCHIVE
    return lambda **options: unpack(f"{server.url}/x.zip", list(FILES), tmp_path / "out", **options)


def test_takes_the_named_files_and_reports_progress(download, tmp_path):
    reports = []
    download(progress=lambda *report: reports.append(report))
    assert contents(tmp_path / "out") == FILES
    assert ("Downloading", len(ARCHIVE), len(ARCHIVE)) in reports


def test_a_zip_on_disk_works_and_is_kept(tmp_path):
    (tmp_path / "x.zip").write_bytes(ARCHIVE)
    unpack(str(tmp_path / "x.zip"), list(FILES), tmp_path)
    assert contents(tmp_path) == FILES | {"x.zip": ARCHIVE}


def test_existing_files_stop_it_before_any_transfer(download, server, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/a.bin").write_bytes(b"mine")
    with pytest.raises(InputError, match="--overwrite"):
        download()
    assert (server.sent, contents(tmp_path / "out")) == (0, {"a.bin": b"mine"})
    download(overwrite=True)
    assert contents(tmp_path / "out") == FILES


@pytest.mark.parametrize("then", ["resumes", "no ranges", "changed"])
def test_a_cut_off_body_leaves_no_final_file_and_is_completed(download, server, tmp_path, then):
    server.cut_at = 200_000
    with pytest.raises(InputError, match=r"cut off.*again to resume"):
        download()
    assert contents(tmp_path / "out", hidden=False) == {}
    server.cut_at, server.sent, server.ranges = None, 0, then != "no ranges"
    expected = FILES | ({"a.bin": FILES["a.bin"][::-1]} if then == "changed" else {})
    if then == "changed":
        server.files["/x.zip"] = zipped(expected)
    download()
    assert contents(tmp_path / "out") == expected
    assert (server.sent < len(ARCHIVE) / 2) == (then == "resumes")


def test_an_interrupted_unpacking_does_not_download_again(download, server, tmp_path):
    def interrupt(task, *_):
        if task == "Unpacking":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        download(progress=interrupt)
    assert contents(tmp_path / "out", hidden=False) == {}
    download()
    assert (server.sent, contents(tmp_path / "out")) == (len(ARCHIVE), FILES)


@pytest.mark.parametrize(
    ("body", "content_type", "message"),
    [
        (None, "", "answered 404"),
        (b"<html>Sign in</html>", "text/html; charset=utf-8", "sign-in page"),
        (b"<html>Sign in</html>", "application/zip", "not a whole zip"),
        (ARCHIVE[:1000] + b"flipped" + ARCHIVE[1007:], "application/zip", "Bad CRC"),
        (zipped({"a.bin": b""}), "application/zip", "holds no sub/b.bin"),
        (zipped(FILES | {"../a.bin": b""}), "application/zip", "points outside"),
        (zipped(FILES | {"..\\a.bin": b""}), "application/zip", "points outside"),
        (zipped(FILES | {"/top/a.bin": b""}), "application/zip", "points outside"),
    ],
    ids=["404", "sign-in", "mislabelled", "corrupt", "incomplete", "parent", "backslash", "absolute"],
)
def test_a_bad_answer_is_named_and_leaves_nothing(download, server, tmp_path, body, content_type, message):
    server.files["/x.zip"], server.content_type = body, content_type
    with pytest.raises(InputError, match=f"x.zip.*{message}"):
        download()
    assert contents(tmp_path) == {}


def test_an_unreachable_server_is_named(tmp_path):
    with serving() as stopped:
        pass
    with pytest.raises(InputError, match="could not be reached"):
        unpack(f"{stopped.url}/x.zip", list(FILES), tmp_path)
