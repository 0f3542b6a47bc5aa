"""From `prednet train`'s flags, over a replayed config.json, to a running loop."""

from pathlib import Path
from typing import Any

from prednet_tf.cli.console import load_tensorflow, say
from prednet_tf.cli.options import check_exist, dtype_policy, open_model, summarize
from prednet_tf.data import Split
from prednet_tf.errors import InputError
from prednet_tf.network.presets import preset_settings
from prednet_tf.training.config import Config, note_versions
from prednet_tf.training.recipes import Options, make_recipe


def launch(
    flags: Config, config: Path | None, preset: str | None, recipe: str | None, out: Path, count: int | None
) -> None:
    """`flags` holds the settings that were given, under their names in config.json."""
    stored: Config = {}
    if config is not None:
        load_tensorflow()
        from prednet_tf.training.replay import replayed

        stored = replayed(config, flags["source"], preset, recipe)
    settings = {part: stored.get(part, {}) | given for part, given in flags.items()}
    from_file = recipe is None and stored.get("recipe")
    origin, execution, recipe = settings["source"], settings["execution"], recipe or "original"
    if "data" not in origin:
        raise InputError("Name the data folder with --data.")
    if "from" not in origin and origin.keys() & {"model_json", "kernels"}:
        raise InputError("--model-json and --kernels describe the file given to --from, and there is none.")
    overrides: dict[str, Any] = settings["model"] | {
        "dtype": dtype_policy(execution.get("precision", "float32")),
        "recompute": execution.get("recompute", False),
    }
    options, frames = Options(**settings["loop"]), Split(origin.pop("data"), "train")
    # These two come early, to refuse a mistake without waiting for TensorFlow.
    plan = make_recipe(recipe, overrides.get("extrap_start_time"), **settings["recipe"])
    fresh = None if "from" in origin else preset_settings(preset or "kitti", **overrides)
    if "cycle_epochs" in flags["recipe"] and plan.schedule != "cosine":
        raise InputError("--cycle-epochs has no effect on a rate that drops. Add --schedule cosine.")
    check_exist(Path(origin["from"]) if fresh is None else None)

    load_tensorflow()
    from prednet_tf.cli.watch import open_devices, train_and_show
    from prednet_tf.training.fresh import for_channels, fresh_model
    from prednet_tf.training.prediction import Prediction
    from prednet_tf.training.replay import check_inputs, cycle_of

    devices = open_devices(count)
    if fresh is None:
        model = open_model(Path(origin["from"]), origin.get("model_json"), origin.get("kernels"), **overrides)
    elif "stack_sizes" in overrides:
        model = fresh_model(fresh, plan.seed)
    else:
        model = fresh_model(for_channels(fresh, frames.frame_shape[-1]), plan.seed)
    if "layer_loss_weights" in flags["model"] and model.prednet.extrap_start_time is not None:
        raise InputError(
            "A model that extrapolates trains on the pixels' error alone, so --loss-weights has no effect."
        )
    plan = make_recipe(recipe, model.prednet.extrap_start_time, **cycle_of(out) | settings["recipe"])
    paths = {key: str(Path(origin[key]).absolute()) for key in ("from", "model_json") if key in origin}
    task = Prediction(model, frames, plan, origin | paths)
    if config is not None:
        check_inputs(stored, task.config(), config)
        if out not in (config, config.parent):  # the run folder reports on its own file
            note_versions(stored, config)
    own_model = fresh is None or "stack_sizes" in overrides
    named = "" if own_model else f" (preset {preset or 'kitti'})"
    say(f"Model{named}: {summarize(model)}.")
    say(f"Recipe ({config if from_file else recipe}): {plan.describe()}.")
    train_and_show(task, out, options, devices)
