"""Files as people have them give the frames of clean ones, or a message that names the file and the cause."""

import struct
import zlib

import av
import h5py
import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from prednet_tf import InputError
from prednet_tf.data import Preparation, Video, prepare
from prednet_tf.data.video import stores
from prednet_tf.data.video.search import find_sources
from tests.footage import cut, drifting, saved, write_pictures, write_video
from tests.helpers import close

COLOUR = drifting(12, 11, 15)
GREY = COLOUR[..., :1]
FEW_COLOURS = COLOUR // 64 * 85
DEEP = COLOUR.astype("uint16") * 256 + COLOUR[::-1]
NOISE = np.random.default_rng(0).integers(0, 256, (30, 32, 32, 3), dtype="uint8")


def read(path, *arguments, **options):
    return np.stack(list(Video(path, *arguments, **options)))


def hdf5(path, chunks=None, **arrays):
    with h5py.File(path, "w") as file:
        for name, array in arrays.items():
            file.create_dataset(f"run/{name}", data=array, chunks=chunks, compression="gzip")
    return path


def each(folder, frames, name, write):
    for number, frame in enumerate(frames):
        write(folder / name.format(number), frame)
    return folder


def png16(path, frame):
    path.write_bytes(imagecodecs.png_encode(np.ascontiguousarray(frame)))


def paletted(image):
    return image.convert("P", palette=Image.Palette.ADAPTIVE)


def animated(path, frames, **options):
    first, *rest = map(Image.fromarray, frames)
    return saved(path, first.save, save_all=True, append_images=rest, **options)


def with_strays(folder):
    write_pictures(folder, COLOUR)
    for name in (
        ".DS_Store",
        "._frame3.png",
        "Thumbs.db",
        "notes.txt",
        "__MACOSX/frame1.png",
        ".cache/a.png",
    ):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("not a picture")
    Image.fromarray(COLOUR[0]).save(folder / "cover.png")
    np.save(folder / "times.npy", np.arange(12))
    write_video(folder / "original.mp4", COLOUR)
    return folder


def sideways(path, frame):
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned clockwise
    Image.fromarray(np.rot90(frame)).save(path, exif=exif)


def mixed_depths(folder):
    write_pictures(folder, GREY.repeat(3, axis=3))
    png16(folder / "frame0.png", GREY[0].repeat(3, axis=2).astype("uint16") * 257)
    Image.fromarray(GREY[5, ..., 0]).save(folder / "frame5.png")
    return folder


def palette_tiff(path):
    colours = np.stack([np.arange(256), 255 - np.arange(256), np.zeros(256)]).astype("uint16") * 257
    return saved(path, tifffile.imwrite, GREY[..., 0], photometric="palette", colormap=colours)


FORMS = {
    "mp4 of odd size": (COLOUR, lambda at: write_video(at / "my clip é 100%d.MP4", COLOUR)),
    "phone upright": (
        COLOUR,
        lambda at: write_video(at / "a.mov", np.rot90(COLOUR, 1, (1, 2)), rotation=-90),
    ),
    "phone upside down": (COLOUR, lambda at: write_video(at / "a.mp4", COLOUR[:, ::-1, ::-1], rotation=180)),
    "longer sound": (COLOUR, lambda at: write_video(at / "a.mkv", COLOUR, sound=3)),
    "grey avi": (GREY, lambda at: write_video(at / "a.avi", GREY, "ffv1", "gray")),
    "16-bit mkv": (DEEP[..., :1], lambda at: write_video(at / "a.mkv", DEEP[..., :1], "ffv1", "gray16le")),
    "frame2 before frame10": (COLOUR, lambda at: write_pictures(at, COLOUR)),
    "upper case and accents": (COLOUR, lambda at: write_pictures(at / "été 2", COLOUR, "Bild ü {}.PNG")),
    "time stamps": (
        COLOUR,
        lambda at: each(at, COLOUR, "{}", lambda p, x: png16(at / f"{int(p.name) / 4}.png", x)),
    ),
    "strays": (COLOUR, with_strays),
    "grey pictures": (GREY, lambda at: write_pictures(at, GREY, "{}.bmp")),
    "palette": (FEW_COLOURS, lambda at: write_pictures(at, FEW_COLOURS, change=paletted)),
    "alpha": (COLOUR, lambda at: write_pictures(at, COLOUR, change=lambda image: image.convert("RGBA"))),
    "grey alpha": (GREY, lambda at: write_pictures(at, GREY, change=lambda image: image.convert("LA"))),
    "exif rotation": (COLOUR, lambda at: each(at, COLOUR, "{}.png", sideways)),
    "16-bit grey": (DEEP[..., :1], lambda at: write_pictures(at, DEEP[..., :1])),
    "16-bit pgm": (DEEP[..., :1], lambda at: write_pictures(at, DEEP[..., :1], "{}.pgm")),
    "16-bit colour": (DEEP, lambda at: each(at, DEEP, "{}.png", png16)),
    "16-bit ppm": (
        DEEP,
        lambda at: each(
            at, DEEP, "{}.ppm", lambda p, x: p.write_bytes(b"P6 15 11 65535\n" + x.astype(">u2").tobytes())
        ),
    ),
    "mixed depths": (GREY.repeat(3, axis=3), mixed_depths),
    "gif": (FEW_COLOURS, lambda at: animated(at / "a.GIF", FEW_COLOURS)),
    "webp": (COLOUR, lambda at: animated(at / "a.webp", COLOUR, lossless=True)),
    "apng in a folder": (COLOUR, lambda at: animated(at / "a.png", COLOUR).parent),
    "tiff stack": (DEEP, lambda at: saved(at / "a.TIF", tifffile.imwrite, DEEP, compression="lzw")),
    "imagej stack": (
        DEEP[..., :1],
        lambda at: saved(at / "a.tif", tifffile.imwrite, DEEP[..., 0], imagej=True),
    ),
    "pillow's tiff": (COLOUR, lambda at: animated(at / "a.tiff", np.pad(COLOUR, [(0, 0)] * 3 + [(0, 1)]))),
    "inverted tiff": (
        GREY,
        lambda at: saved(at / "a.tif", tifffile.imwrite, ~GREY[..., 0], photometric="miniswhite"),
    ),
    "palette tiff": (np.concatenate([GREY, ~GREY, 0 * GREY], axis=3), lambda at: palette_tiff(at / "a.tif")),
    "tiff frames": (DEEP, lambda at: each(at, DEEP, "t{}.tif", tifffile.imwrite)),
    "(N,H,W)": (GREY, lambda at: saved(at / "a.npy", np.save, GREY[..., 0])),
    "floats": (COLOUR, lambda at: saved(at / "a.npy", np.save, COLOUR / 255)),
    "channels first": (COLOUR, lambda at: saved(at / "a.npy", np.save, COLOUR.transpose(0, 3, 1, 2))),
    "fortran order": (COLOUR, lambda at: saved(at / "a.npy", np.save, np.asfortranarray(COLOUR))),
    "big-endian": (DEEP, lambda at: saved(at / "a.npy", np.save, DEEP.astype(">u2"))),
    "booleans": (GREY // 128 * 255, lambda at: saved(at / "a.npy", np.save, GREY > 127)),
    "one clip of a batch": (COLOUR, lambda at: saved(at / "a.npy", np.save, COLOUR[None])),
    "array frames": (GREY, lambda at: each(at, GREY[..., 0], "scan{}.npy", np.save)),
    "npz": (COLOUR, lambda at: saved(at / "a.npz", np.savez_compressed, video=COLOUR, fps=10)),
    "hdf5": (DEEP, lambda at: hdf5(at / "a.h5", (5, 4, 4, 1), frames=DEEP)),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_frames(form, tmp_path):
    frames, write = FORMS[form]
    path, expected = write(tmp_path), frames / np.iinfo(frames.dtype).max
    close(read(path), expected, 1e-7)
    close(read(path, Preparation(stride=3), start=2, stop=9), expected[2:9:3], 1e-7)


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mp4", "h264"), ("a.avi", "mpeg4"), ("a.webm", "libvpx-vp9"), ("a.ts", "h264"), ("a.flv", "h264")],
)
def test_ordinary_videos_keep_their_length_and_colours(name, codec, tmp_path):
    frames = np.broadcast_to(COLOUR[:, :1, :1], (12, 32, 32, 3))
    close(read(write_video(tmp_path / name, frames, codec, "yuv420p")), frames / 255, 0.02)


def huge_png(path, side):
    content = bytearray(imagecodecs.png_encode(GREY[0, ..., 0].copy()))
    content[16:24] = struct.pack(">2I", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    return saved(path, type(path).write_bytes, content)


def huge_npy(path):
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "|u1", "fortran_order": False, "shape": (9, 10**6, 10**6)}
        )
    return path


def pictures_but(folder, spoil):
    spoil(write_pictures(folder, COLOUR) / "frame7.png")
    return folder


def with_nan():
    frames = COLOUR / 255
    frames[4, 2, 2] = np.nan
    return frames


FAULTS = {
    "floats to 255": (
        r"0 of .*a.npy holds floats from .* --range",
        lambda at: saved(at / "a.npy", np.save, COLOUR * 1.0),
    ),
    "signed": (
        r"a.npy holds signed integers .* --range",
        lambda at: saved(at / "a.npy", np.save, COLOUR.astype("int16")),
    ),
    "NaN": (r"Frame 4 of .*a.npy holds NaN", lambda at: saved(at / "a.npy", np.save, with_nan())),
    "complex": (r"a.npy holds complex128", lambda at: saved(at / "a.npy", np.save, COLOUR * 1j)),
    "pickled": (
        r"a.npy holds pickled objects",
        lambda at: saved(at / "a.npy", np.save, COLOUR.astype(object)),
    ),
    "clips of grey": (
        r"a.npy has shape \(2, 12, 20, 20\)",
        lambda at: saved(at / "a.npy", np.save, np.zeros((2, 12, 20, 20))),
    ),
    "no frames": (r"a.npy holds no frames", lambda at: saved(at / "a.npy", np.save, COLOUR[:0])),
    "two arrays": (
        r"a.npz holds the arrays x, y. Choose with --key",
        lambda at: saved(at / "a.npz", np.savez, x=GREY, y=GREY),
    ),
    "unequal sources": (
        r"a.npz has 12 frames, but its sources name 5",
        lambda at: saved(at / "a.npz", np.savez, x=GREY, sources=["a"] * 5),
    ),
    "two recordings": (
        r"holds 2 recordings",
        lambda at: write_pictures(write_pictures(at, GREY, "l{}.png"), GREY, "r{}.png"),
    ),
    "mixed sizes": (
        r"frame7.png is 5x6, and the frames before it are 11x15",
        lambda at: pictures_but(at, Image.new("RGB", (6, 5)).save),
    ),
    "same number": (
        r"frame7.* have the same place",
        lambda at: pictures_but(at, lambda p: png16(p.with_stem("frame07"), GREY[0])),
    ),
    "cut picture": (r"Cannot read .*frame7.png", lambda at: pictures_but(at, cut)),
    "cut mp4": (r"Cannot read .*a.mp4 .* cut short", lambda at: cut(write_video(at / "a.mp4", NOISE))),
    "cut web mp4": (
        r"a.mp4 is cut short",
        lambda at: cut(write_video(at / "a.mp4", NOISE, options={"movflags": "faststart"})),
    ),
    "cut mkv": (r"a.mkv is cut short", lambda at: cut(write_video(at / "a.mkv", NOISE))),
    "cut avi": (r"a.avi is cut short", lambda at: cut(write_video(at / "a.avi", NOISE, "ffv1", "bgr0"))),
    "cut gif": (r"a.gif .*cut short", lambda at: cut(animated(at / "a.gif", NOISE))),
    "cut tiff": (r"a.tif .*cut short", lambda at: cut(saved(at / "a.tif", tifffile.imwrite, NOISE))),
    "cut tiff pages": (r"a.tif .*cut short", lambda at: cut(animated(at / "a.tif", NOISE), 0.5)),
    "cut npy": (r"a.npy is cut short", lambda at: cut(saved(at / "a.npy", np.save, NOISE))),
    "cut npz": (r"a.npz .*cut short", lambda at: cut(saved(at / "a.npz", np.savez, NOISE))),
    "cut hdf5": (r"a.h5 .*cut short", lambda at: cut(hdf5(at / "a.h5", x=NOISE))),
    "hyperstack": (
        r"a.tif is a stack of shape \(6, 2, 11, 15\)",
        lambda at: saved(at / "a.tif", tifffile.imwrite, GREY.reshape(6, 2, 11, 15), imagej=True),
    ),
    "text": (r"Cannot read .*a.mp4", lambda at: saved(at / "a.mp4", type(at).write_text, "hello")),
    "huge picture": (r"a.png: 9000x9000 is beyond the limit", lambda at: huge_png(at / "a.png", 9000)),
    "huger picture": (r"a.png is beyond the limit", lambda at: huge_png(at / "a.png", 10**6)),
    "huge array": (r"a.npy: 1000000x1000000 is beyond the limit", lambda at: huge_npy(at / "a.npy")),
    "huge video": (
        r"a.y4m.* beyond the limit",
        lambda at: saved(at / "a.y4m", type(at).write_text, "YUV4MPEG2 W9000 H9000 F10:1\nFRAME\n"),
    ),
    "empty folder": (r"holds no video, image or array files", lambda at: at),
    "missing": (r"a.mp4 does not exist", lambda at: at / "a.mp4"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_every_fault_is_named(fault, tmp_path):
    message, write = FAULTS[fault]
    path = write(tmp_path)
    with pytest.raises(InputError, match=message):
        read(path)


@pytest.mark.parametrize("array", [DEEP[0], DEEP, DEEP.reshape(3, 4, 11, 15, 3)], ids=np.ndim)
def test_fortran_order_is_read_in_blocks(array, tmp_path, monkeypatch):
    monkeypatch.setattr(stores, "_BLOCK_BYTES", 2000)  # three frames
    np.savez(tmp_path / "a.npz", np.asfortranarray(array))
    for path in (tmp_path / "a.npz", saved(tmp_path / "a.npy", np.save, np.asfortranarray(array))):
        frames = [frame for source in find_sources([path]) for frame in source.decode(range(source.length))]
        close(frames, array.reshape(-1, 11, 15, 3), 0)
    with pytest.raises(InputError, match="cut short"):
        list(find_sources([cut(path)])[0].decode(range(1)))


def test_a_key_chooses_an_array(tmp_path):
    close(read(hdf5(tmp_path / "a.h5", x=COLOUR, y=GREY), key="run/y"), GREY / 255, 1e-7)


def test_a_range_scales_and_clips_and_says_so(tmp_path):
    video = Video(
        saved(tmp_path / "a.npy", np.save, GREY.astype("int16") - 100), Preparation(range=(-50, 50))
    )
    close(list(video), ((GREY - 50.0) / 100).clip(0, 1), 1e-7)
    assert (
        f"from {GREY.min() - 100.0:g} to {GREY.max() - 100.0:g}; those beyond -50 to 50 were clipped"
        in video.extent.advice(video.preparation)
    )


def test_channels_follow_the_model(tmp_path):
    colour, grey = (saved(tmp_path / f"{n}.npy", np.save, x) for n, x in enumerate((COLOUR, GREY)))
    close(read(grey, channels=3), GREY.repeat(3, axis=3) / 255, 1e-7)
    luma = np.stack([Image.fromarray(frame).convert("L") for frame in COLOUR])[..., None] / 255
    close(read(colour, channels=1), luma, 0.51 / 255)
    close(read(colour, Preparation(grey=True)), luma, 1.01 / 255)
    with pytest.raises(InputError, match=r"0.npy has 3 channels, and cannot be converted to the 2 needed"):
        read(colour, channels=2)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
@pytest.mark.parametrize("channels", [1, 3])
def test_cropping_keeps_the_middle_and_fitting_keeps_all(dtype, channels, tmp_path):
    ramp = np.broadcast_to((np.arange(40) + 0.5)[:, None] / 40, (2, 20, 40, channels))
    stored = ramp if dtype == "float32" else (ramp * np.iinfo(dtype).max).round()
    path, tolerance = (
        saved(tmp_path / "a.npy", np.save, stored.astype(dtype)),
        0.004 if dtype == "uint8" else 2e-5,
    )
    cropped, fitted = (read(path, Preparation((10, 10), resize))[1, ..., 0] for resize in ("crop", "fit"))
    close(cropped, np.tile(0.25 + (np.arange(10) + 0.5) / 20, (10, 1)), tolerance)
    close(fitted[2:7, 1:9], np.tile((np.arange(1, 9) + 0.5) / 10, (5, 1)), tolerance)
    assert not fitted[[0, 1, 7, 8, 9]].any()


@pytest.mark.parametrize("name", ["t_{}.png", "{}s.png"])
def test_decimal_and_negative_time_stamps_are_numbers(tmp_path, name):
    for stamp, frame in zip(np.arange(-4, 8) / 4, COLOUR, strict=True):
        Image.fromarray(frame).save(tmp_path / name.format(f"{stamp:g}"))
    close(read(tmp_path), COLOUR / 255)


def test_a_dash_before_the_number_is_no_minus(tmp_path):
    close(read(write_pictures(tmp_path, COLOUR, "frame-{}.png")), COLOUR / 255)


@pytest.mark.parametrize("turns", [0, 1])
def test_a_mirror_flag_is_followed(tmp_path, turns):
    path = write_video(tmp_path / "a.mp4", COLOUR, rotation=90 * turns, mirrored=True)
    close(read(path), np.rot90(COLOUR, turns, (1, 2))[:, :, ::-1] / 255)


@pytest.mark.parametrize("orientation", range(2, 9))
def test_a_tiff_is_turned_as_a_png_is(tmp_path, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(COLOUR[0]).save(tmp_path / "a.png", exif=exif)
    tifffile.imwrite(tmp_path / "a.tif", COLOUR[0], extratags=[(274, "H", 1, orientation)])
    close(read(tmp_path / "a.tif"), read(tmp_path / "a.png"))


def test_tiffs_that_would_be_misread_are_refused(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((8, 8, 4), "uint8"), photometric="separated")
    tifffile.imwrite(tmp_path / "b.tif", GREY[..., 0], imagej=True, truncate=True)
    for name, message in (("a.tif", "CMYK"), ("b.tif", "fewer pages")):
        with pytest.raises(InputError, match=message):
            read(tmp_path / name)


def test_a_capture_that_starts_between_keyframes_gives_what_plays(tmp_path):
    whole = write_video(
        tmp_path / "a.ts", NOISE, "libx264", "yuv420p", encoder={"g": "10", "sc_threshold": "0"}
    )
    with av.open(whole) as source, av.open(tmp_path / "b.ts", "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in [packet for packet in source.demux() if packet.size][7:]:
            packet.stream = stream
            target.mux(packet)
    close(read(tmp_path / "b.ts"), read(whole)[10:])


def test_damage_inside_a_video_is_refused(tmp_path):
    path = write_video(tmp_path / "a.mp4", drifting(5, 96, 128), "libx264", "yuv420p", encoder={"crf": "5"})
    with av.open(path) as container:
        packet = next(container.demux())
    with path.open("r+b") as file:
        file.seek(packet.pos + packet.size - 500)
        file.write(b"\x55" * 300)
    with pytest.raises(InputError, match=r"a\.mp4.* damaged"):
        read(path)


def test_a_data_folders_frames_are_not_prepared_twice(tmp_path):
    np.save(tmp_path / "a.npy", drifting(60).astype("uint16") * 4)
    preparation = Preparation(stride=2, range=(0, 1020))
    prepare([tmp_path / "a.npy"], tmp_path / "data", preparation)
    close(read(tmp_path / "data/X_train.hkl", preparation), drifting(60)[:20:2] / 255)
