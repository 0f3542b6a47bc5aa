"""`prednet pcn train` and `prednet pcn evaluate`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from prednet_tf.cli.console import load_tensorflow, progress_bar, say
from prednet_tf.cli.options import Precision, check_exist, count, dtype_policy, given, numbers
from prednet_tf.cli.reports import folder_for_data
from prednet_tf.cli.video import Resize, preparation_from, size_option
from prednet_tf.errors import InputError, check_choice
from prednet_tf.files import making_folder
from prednet_tf.pcn.architecture import DEFAULT_PRESET, PRESETS, preset_architecture
from prednet_tf.preparation import Preparation
from prednet_tf.training.classification_recipes import RECIPES, make_recipe
from prednet_tf.training.recipes import Options

if TYPE_CHECKING:
    from prednet_tf.data.images.sets import ImageSet

app = Typer(help="Classify images with predictive coding networks.", no_args_is_help=True)
Images = Annotated[
    Path,
    Option(metavar="DIR", help="MNIST, Fashion-MNIST, CIFAR-10 or -100, SVHN, or a folder for each class."),
]


@app.command()
def train(
    *,
    data: Images,
    out: Annotated[Path, Option(metavar="RUN", help="The run folder.")],
    preset: Annotated[
        str | None, Option(metavar="NAME", help=f"{', '.join(PRESETS)}. Default: {DEFAULT_PRESET}.")
    ] = None,
    cycles: Annotated[int | None, count("0 is the plain network. Default: the preset's.")] = None,
    layers: Annotated[
        str | None, Option(metavar="16,32p,...", help="Each layer's channels; p marks one that pools.")
    ] = None,
    tied: Annotated[bool, Option("--tied", help="Feed back through the forward kernels.")] = False,
    equal_plain: Annotated[
        bool, Option("--equal-plain", help="Train the plain network, widened to this PCN's parameters.")
    ] = False,
    start: Annotated[Path | None, Option("--from", metavar="MODEL", help="Start from this model.")] = None,
    recipe: Annotated[str, Option(metavar="NAME", help=f"{', '.join(RECIPES)}.")] = "quick",
    epochs: Annotated[int | None, count("Default, here and below: the recipe's.")] = None,
    steps_per_epoch: Annotated[int | None, count("Default: one pass over the images.")] = None,
    batch_size: Annotated[int | None, count("Over all devices.")] = None,
    optimizer: Annotated[str | None, Option(metavar="adam|sgd", help="sgd has a momentum of 0.9.")] = None,
    learning_rate: Annotated[float | None, Option(metavar="X", help="The highest rate.")] = None,
    drop_epochs: Annotated[Any, numbers(int, "The rate is divided by 10 after each.")] = None,
    cosine_epochs: Annotated[
        int | None, count("The length of the warm-up and cosine; 0 for none. Keep it to extend a run.")
    ] = None,
    weight_decay: Annotated[float | None, Option(metavar="X", help="Added to the gradient.")] = None,
    shift: Annotated[int | None, count("Move training images by up to N pixels.")] = None,
    flip: Annotated[bool | None, Option(help="Mirror half of the training images.")] = None,
    seed: Annotated[int, count("Fixes the first weights, the order and the augmentation.")] = 0,
    size: Annotated[Any, size_option("For image files. Default: their own.", original=False)] = None,
    resize: Resize = None,
    grey: Annotated[bool, Option("--grey", "--gray", help="Convert image files to one channel.")] = False,
    precision: Precision = "float32",
    accumulate: Annotated[int, count("Train in less memory, by taking each batch in N pieces.")] = 1,
    devices: Annotated[int | None, count("Use only the first N GPUs. Default: all.")] = None,
    checkpoint_seconds: Annotated[
        float, Option(metavar="X", help="Between checkpoints within an epoch.")
    ] = Options.checkpoint_seconds,
    tensorboard: Annotated[bool, Option("--tensorboard", help="Write curves to RUN/tensorboard.")] = False,
) -> None:
    """Train a classifier, or continue a run that was stopped."""
    shape = given(cycles=cycles, layers=layers, tied=tied or None)
    if start and (preset or shape or equal_plain or size or resize or grey):
        raise InputError(
            "--from says which model to train, and on what size. Leave out the flags that do too."
        )
    schedule = given(
        epochs=epochs,
        steps_per_epoch=steps_per_epoch,
        batch_size=batch_size,
        optimizer=optimizer,
        learning_rate=learning_rate,
        drop_epochs=drop_epochs,
        cosine_epochs=cosine_epochs,
        weight_decay=weight_decay,
        shift=shift,
        flip=flip,
        seed=seed,
    )
    check_exist(start)
    # These come early, to refuse a mistake without waiting for the images or for TensorFlow.
    make_recipe(recipe, 1, **schedule)
    architecture, dtype = preset_architecture(preset or DEFAULT_PRESET, **shape), dtype_policy(precision)
    options = Options(accumulate, checkpoint_seconds, tensorboard)
    images = (
        None if start else _read(data, preparation_from(Preparation(grey=grey), size, resize, None, None))
    )

    load_tensorflow()
    import keras

    from prednet_tf.cli.watch import open_devices, train_and_show
    from prednet_tf.pcn.kinds import from_architecture
    from prednet_tf.pcn.storage import load
    from prednet_tf.training.classification import Classification

    machines = open_devices(devices)
    if images is None:
        assert start
        model = load(start, dtype)
        images = _read(data, model.preparation)
    else:
        keras.utils.set_random_seed(seed)
        fitted = replace(
            architecture, classes=len(images.class_names), channels=images.train.images.shape[-1]
        )
        model = from_architecture(fitted.plain_of_equal_size() if equal_plain else fitted, dtype=dtype)
    images.check_outside(out)
    task = Classification(model, images, make_recipe(recipe, len(images.train.labels), **schedule), start)
    say(f"Images: {images.describe()}.")
    say(f"Classes: {', '.join(images.class_names[:20])}{', ...' * (len(images.class_names) > 20)}")
    say(f"Model: {model.architecture.describe()}.")
    say(f"Recipe ({recipe}): {task.recipe.describe()}.")
    train_and_show(task, out, options, machines)


@app.command()
def evaluate(
    models: Annotated[
        list[Path], Argument(metavar="MODEL", help="Run folders or model files. Put the baseline first.")
    ],
    data: Images,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="For the report. Default, for one run: in its folder.")
    ] = None,
    split: Annotated[str, Option(metavar="train|val|test|all", help="What to score.")] = "test",
    samples: Annotated[
        int, count("Images for cycles, reconstruction and occlusion; 0 for none.", least=0)
    ] = 1000,
    batch_size: Annotated[int, count("Images in a pass.", least=1)] = 100,
    precision: Precision = "float32",
) -> None:
    """Score classifiers by cycle, by layer and under occlusion."""
    check_choice("--split", split, ["train", "val", "test", "all"])
    check_exist(*models, data)
    if out is None and (len(models) > 1 or models[0].is_file()):
        raise InputError("Name a folder for the report with --out.")
    usual = models[0] / ("evaluation" if split == "test" else f"evaluation-split-{split}")

    load_tensorflow()
    from prednet_tf.analysis.classification import evaluate_classifiers
    from prednet_tf.pcn.storage import load
    from prednet_tf.report.classification import write_report

    names = [path.name or str(path) for path in models]
    names = names if len(set(names)) == len(names) else list(map(str, models))
    loaded = {name: load(path, dtype_policy(precision)) for name, path in zip(names, models, strict=True)}
    if len(preparations := {model.preparation or Preparation() for model in loaded.values()}) > 1:
        raise InputError("These models take images of different sizes or colours. Evaluate them one by one.")
    images = _read(data, preparations.pop(), carve=split != "all")
    images.check_outside(out or usual)
    with making_folder(out or usual), progress_bar() as progress:
        results = evaluate_classifiers(loaded, images, split, samples, batch_size, progress)
    results["data_fingerprint"] = images.split(split).fingerprint()
    out = out or folder_for_data(usual, data, "results.json", partial(_same_data, results))
    facts = {
        "Model" + f" {number}" * (len(loaded) > 1): f"{name}: {model.architecture.describe()}"
        for number, (name, model) in enumerate(loaded.items(), 1)
    }
    facts["Data"] = str(data) if split == "all" else f"{data}: {images.describe()}"
    page = write_report(out, results, facts)
    scored = data if split == "all" else split
    say(f"Accuracy on the {results['images']:,} images of {scored}, with its 95% interval:")
    for name, result in results["models"].items():
        line = "{:.2%} ({:.1%} to {:.1%})".format(result["accuracy"], *result["interval"])
        if against := result["against_first"]:
            line += f", {100 * against['gain']:+.2f} points on {names[0]} (p = {against['p_value']:.2g})"
        say(f"  {name:{max(map(len, names))}}  {line}")
    say(f"Report: {page}")


def _same_data(results: dict[str, Any], earlier: dict[str, Any]) -> bool:
    """Older reports have only the number of images to tell by."""
    return all(earlier.get(key) in (None, results[key]) for key in ("images", "data_fingerprint"))


def _read(data: Path, preparation: Preparation | None, carve: bool = True) -> "ImageSet":
    from prednet_tf.data.images.sets import image_set

    with progress_bar() as progress:
        return image_set(data, preparation, progress, carve)
