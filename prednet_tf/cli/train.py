"""`prednet train`."""

from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Option

from prednet_tf.cli.options import Kernels, ModelJson, given, numbers
from prednet_tf.errors import InputError
from prednet_tf.network.presets import PRESETS


def _option(help: str, *names: str, metavar: str = "N") -> Any:
    return Option(*names, metavar=metavar, help=help)


def train(
    *,
    data: Annotated[Path | None, _option("A data folder.", metavar="DIR")] = None,
    out: Annotated[Path, _option("The run folder.", metavar="RUN")],
    config: Annotated[
        Path | None, _option("Take the settings from a run's config.json. Flags overrule it.", metavar="FILE")
    ] = None,
    preset: Annotated[str | None, _option(f"{', '.join(PRESETS)}. Default: kitti.", metavar="NAME")] = None,
    connectivity: Annotated[
        str | None, _option("How the levels are wired.", metavar="lotter|rbp|hybrid")
    ] = None,
    upsampling: Annotated[
        str | None, _option("How feedback is enlarged for the level below.", metavar="nearest|transposed")
    ] = None,
    cell: Annotated[
        str | None,
        _option("The R units' cell: lstm, gru, reduced_gate, inception or subtractive.", metavar="NAME"),
    ] = None,
    error_function: Annotated[str | None, _option("How E is made.", metavar="subtractive|divisive")] = None,
    cut: Annotated[
        str | None,
        _option("Cut the top-down links, or the upper levels' predictions.", metavar="feedback|predictions"),
    ] = None,
    motion: Annotated[
        bool | None,
        Option(help="Predict by carrying the last frame along its motion, as the plus presets do."),
    ] = None,
    recipe: Annotated[
        str | None,
        _option(
            "original (150 epochs), survey (20), or plus (8, with a cosine, clipping, flips and crops). "
            "Default: original.",
            metavar="NAME",
        ),
    ] = None,
    epochs: Annotated[int | None, _option("Raise it to extend a run. Default: the recipe's.")] = None,
    steps_per_epoch: Annotated[
        int | None, _option("Batches in an epoch. Default: 500 windows' worth.")
    ] = None,
    seed: Annotated[
        int | None, _option("Fixes the first weights and the order of windows. Default: 0.")
    ] = None,
    start: Annotated[Path | None, _option("Start from these weights.", "--from", metavar="MODEL")] = None,
    extrapolate_from: Annotated[
        int | None, _option("Feed predictions back from step T.", metavar="T")
    ] = None,
    window: Annotated[int | None, _option("Frames in a window. Default: 10, or T + 5.")] = None,
    batch_size: Annotated[int | None, _option("Windows in a batch, over all devices. Default: 4.")] = None,
    learning_rate: Annotated[
        float | None, _option("Adam's highest rate. Default: 0.001; 0.004 in the recipe plus.", metavar="X")
    ] = None,
    drop_epoch: Annotated[int | None, _option("The rate drops after this many epochs. Default: 75.")] = None,
    drop_factor: Annotated[
        float | None, _option("The drop multiplies the rate by X. Default: 0.1.", metavar="X")
    ] = None,
    schedule: Annotated[
        str | None,
        _option("How the rate falls. Default: drop; cosine in the recipe plus.", metavar="drop|cosine"),
    ] = None,
    cycle_epochs: Annotated[int | None, _option("The cosine's length. Default: the first --epochs.")] = None,
    clip_norm: Annotated[str | None, _option("The gradient's greatest norm.", metavar="X|none")] = None,
    flip: Annotated[bool | None, Option(help="Mirror half the training windows.")] = None,
    crop: Annotated[str | None, _option("Train on random squares of this side.", metavar="N|none")] = None,
    validation_windows: Annotated[int | None, _option("Windows to validate on. Default: 100.")] = None,
    stack_sizes: Annotated[Any, numbers(int, "Channels of A at each level, the frames' first.")] = None,
    r_stack_sizes: Annotated[Any, numbers(int, "Channels of R at each level.")] = None,
    a_filt_sizes: Annotated[Any, numbers(int, "Filter sizes of A, from level 1 up.")] = None,
    ahat_filt_sizes: Annotated[Any, numbers(int, "Filter sizes of the predictions.")] = None,
    r_filt_sizes: Annotated[Any, numbers(int, "Filter sizes of the cells.")] = None,
    loss_weights: Annotated[Any, numbers(float, "Each level's weight in the loss.")] = None,
    detach_targets: Annotated[
        bool | None, Option(help="Keep the upper levels' losses from silencing their targets.")
    ] = None,
    precision_weighted: Annotated[
        bool | None, Option(help="Weigh each upper level's loss by its precision.")
    ] = None,
    pixel_max: Annotated[str | None, _option("The cap on predicted pixels.", metavar="X|none")] = None,
    error_activation: Annotated[str | None, _option("Default: relu.", metavar="NAME")] = None,
    a_activation: Annotated[str | None, _option("Default: relu.", metavar="NAME")] = None,
    lstm_activation: Annotated[str | None, _option("Default: tanh.", metavar="NAME")] = None,
    lstm_inner_activation: Annotated[str | None, _option("Default: hard_sigmoid.", metavar="NAME")] = None,
    keep_channels_alive: Annotated[
        bool | None,
        Option(help="Stop colour channels from dying (the default), or train as the original does."),
    ] = None,
    precision: Annotated[
        str | None, _option("bfloat16 is faster on hardware that has it.", metavar="float32|bfloat16")
    ] = None,
    recompute: Annotated[
        bool | None, Option(help="Train in less memory, by computing each step twice.")
    ] = None,
    accumulate: Annotated[
        int | None, _option("Train in less memory, by taking each batch in N pieces.")
    ] = None,
    devices: Annotated[int | None, _option("Use only the first N GPUs. Default: all.")] = None,
    checkpoint_seconds: Annotated[
        float | None, _option("Between checkpoints within an epoch. Default: 300.", metavar="X")
    ] = None,
    tensorboard: Annotated[bool | None, Option(help="Write curves and pictures to RUN/tensorboard.")] = None,
    model_json: ModelJson = None,
    kernels: Kernels = None,
) -> None:
    """Train a model, or continue a run that was stopped.

    Most runs need only --data, --out, --preset, --recipe and --epochs.

    \b
    A small model, for a CPU:
      prednet train --data DIR --out RUN --preset plus_small --recipe plus
    The original's model and recipe, which are the defaults:
      prednet train --data DIR --out RUN
    Continue a run with its own settings:
      prednet train --config RUN --out RUN
    """
    from prednet_tf.cli.launch import launch

    if start is not None and preset is not None:
        raise InputError("--from and --preset both say which model to train. Give one of them.")
    overrides = given(
        connectivity=connectivity,
        upsampling=upsampling,
        cell=cell,
        error_function=error_function,
        cut=cut,
        motion=motion,
        detach_targets=detach_targets,
        precision_weighted=precision_weighted,
        extrap_start_time=extrapolate_from,
        stack_sizes=stack_sizes,
        R_stack_sizes=r_stack_sizes,
        A_filt_sizes=a_filt_sizes,
        Ahat_filt_sizes=ahat_filt_sizes,
        R_filt_sizes=r_filt_sizes,
        layer_loss_weights=loss_weights,
        error_activation=error_activation,
        A_activation=a_activation,
        LSTM_activation=lstm_activation,
        LSTM_inner_activation=lstm_inner_activation,
        keep_channels_alive=keep_channels_alive,
    )
    overrides |= _numbers_or_none(float, pixel_max=pixel_max)
    plan = given(
        epochs=epochs,
        steps_per_epoch=steps_per_epoch,
        seed=seed,
        window=window,
        batch_size=batch_size,
        learning_rate=learning_rate,
        drop_epoch=drop_epoch,
        drop_factor=drop_factor,
        validation_windows=validation_windows,
        schedule=schedule,
        cycle_epochs=cycle_epochs,
        flip=flip,
    )
    plan |= _numbers_or_none(float, clip_norm=clip_norm) | _numbers_or_none(int, crop=crop)
    flags = {
        "model": overrides,
        "recipe": plan,
        "source": given(data=data, **{"from": start}, model_json=model_json, kernels=kernels),
        "execution": given(precision=precision, recompute=recompute),
        "loop": given(accumulate=accumulate, checkpoint_seconds=checkpoint_seconds, tensorboard=tensorboard),
    }
    launch(flags, config, preset, recipe, out, devices)


def _numbers_or_none(kind: type, **flags: str | None) -> dict[str, Any]:
    """The flags that were given, where "none" turns a setting off."""
    values = {}
    for name, text in given(**flags).items():
        try:
            values[name] = None if text.lower() == "none" else kind(text)
        except ValueError:
            flag = f"--{name.replace('_', '-')}"
            raise BadParameter(f"needs a number or 'none'; got {text!r}.", param_hint=flag) from None
    return values
