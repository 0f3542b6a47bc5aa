"""`prednet download`."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from prednet_tf.cli.console import progress_bar, say, tell
from prednet_tf.cli.options import Overwrite
from prednet_tf.errors import InputError, check_choice

app = Typer(
    help="Fetch the KITTI frames or the original's weights.", no_args_is_help=True, rich_markup_mode=None
)
Out = Annotated[Path, Option(metavar="DIR", help="The folder to fill.")]
Origin = Annotated[
    str | None, Option("--from", metavar="URL|PATH", help="A mirror, or a copy on disk, to use instead.")
]


@app.command()
def kitti(
    out: Out = Path("kitti_data"),
    source: Annotated[
        str, Option(metavar="processed|raw", help="The original's 3 GB archive, or KITTI's own drives.")
    ] = "processed",
    drives: Annotated[
        str | None, Option(metavar="A,B,...", help="Only these raw drives, such as 2011_09_26_drive_0005.")
    ] = None,
    origin: Origin = None,
    overwrite: Overwrite = False,
) -> None:
    """Make a data folder of KITTI frames. The same command resumes."""
    from prednet_tf.data import Split, download, folder, released
    from prednet_tf.data.kitti import LICENCE, RAW_URL, build_from_raw
    from prednet_tf.data.split import check_folder

    check_choice("--source", source, ["processed", "raw"])
    if drives is not None and source != "raw":
        raise InputError("--drives chooses among the raw drives. Add --source raw.")
    tell(LICENCE)
    with progress_bar() as progress:
        if source == "raw":
            chosen = None if drives is None else drives.replace(",", " ").split() or [drives]
            build_from_raw(out, origin or RAW_URL, chosen, overwrite, progress)
        else:
            download.unpack(
                origin or released.DATA_URL, folder.FILE_NAMES, out, overwrite, progress, check_folder
            )
    for name in folder.SPLITS:
        sources = Split(out, name).sources
        count = len(set(sources))
        say(f"{name}: {len(sources):,} frames of {count} drive{'s' * (count != 1)}")
        if not sources:
            tell(f"Warning: no drive was in the {name} split; docs/data.md lists which are.")
    say(f"Data folder: {out}")


@app.command()
def weights(out: Out = Path("model_data"), origin: Origin = None, overwrite: Overwrite = False) -> None:
    """Fetch the weights that the original's authors trained on KITTI. The same command resumes."""
    from prednet_tf.data import download, released

    with progress_bar() as progress:
        download.unpack(origin or released.WEIGHTS_URL, released.WEIGHT_FILES, out, overwrite, progress)
    for name in released.WEIGHT_FILES:
        say(str(out / name))
