"""From a study's rows to checked models and recipes, before anything is trained."""

import functools
import hashlib
import json
from dataclasses import asdict, dataclass, fields

from prednet_tf.analysis.comparison.grid import Settings, Study
from prednet_tf.data.split import Split
from prednet_tf.errors import InputError
from prednet_tf.network.architecture import Architecture
from prednet_tf.network.model import MODEL_ARGUMENTS, PredNetModel
from prednet_tf.network.presets import preset_settings
from prednet_tf.training.fresh import COLOUR, for_channels
from prednet_tf.training.prediction import Prediction
from prednet_tf.training.recipes import Recipe, make_recipe

_MODEL_KEYS = [
    key for key in (*(field.name for field in fields(Architecture)), *MODEL_ARGUMENTS) if key != "preparation"
]
_RECIPE_KEYS = [field.name for field in fields(Recipe) if field.name != "seed"]
_KEYS = ["preset", "recipe", *_MODEL_KEYS, *_RECIPE_KEYS]


@dataclass(frozen=True)
class Variant:
    """One row of a table.

    Attributes:
        name: The row's name.
        settings: For `PredNetModel.from_settings`.
        recipe: How it is trained, but for the seed.
        parameters: How many weights it has.
        folder: Of its runs. Rows that train the same model in the same way on the same data share it.
    """

    name: str
    settings: Settings
    recipe: Recipe
    parameters: int
    folder: str


def plan(study: Study, frames: Split, budget: Settings, execution: Settings) -> list[Variant]:
    """The study's variants, if every one of them can be trained on `frames`.

    Args:
        study: The rows.
        frames: A data folder's training split.
        budget: Recipe settings that overrule the study's.
        execution: The layer's `dtype` and `recompute`.
    """
    variants: dict[str, Variant] = {}
    for name, row in study.variants.items():
        try:
            variant = _variant(name, row | budget, frames, execution)
        except InputError as error:
            raise InputError(f"{study.origin}, variant {name!r}: {error}") from None
        except (TypeError, ValueError) as error:
            raise InputError(f"{study.origin}, variant {name!r}: {row} has a bad value ({error}).") from error
        if twin := variants.get(variant.folder):
            cause = ", once the flags overrule them" if row.keys() & budget.keys() else ""
            raise InputError(f"{study.origin}: {twin.name!r} and {name!r} have the same settings{cause}.")
        variants[variant.folder] = variant
    return list(variants.values())


def _variant(name: str, row: Settings, frames: Split, execution: Settings) -> Variant:
    if unknown := [key for key in row if key not in _KEYS]:
        advice = "--seeds sets the seeds" if "seed" in unknown[0] else f"A variant takes {', '.join(_KEYS)}"
        raise InputError(f"{unknown[0]!r} is not a setting. {advice}.")
    row = {key: None if value == "none" else value for key, value in row.items()}  # TOML has no null
    for key, default in (_model_defaults((COLOUR,)) | asdict(Recipe())).items():
        if key in row and isinstance(row[key], bool) != isinstance(default, bool):
            must = "must" if isinstance(default, bool) else "cannot"
            raise InputError(f"{key} {must} be true or false; got {row[key]!r}.")

    def own(keys: list[str]) -> Settings:
        return {key: row[key] for key in keys if key in row}

    if not isinstance(sizes := row.get("stack_sizes", []), list):
        raise InputError(f"stack_sizes must be a list of whole numbers; got {sizes!r}.")
    settings = preset_settings(row.get("preset", "kitti"), **own(_MODEL_KEYS), **execution)
    settings = for_channels(settings, frames.frame_shape[-1])  # so that one grid serves for grey frames too
    model = PredNetModel.from_settings(**settings)
    recipe = make_recipe(row.get("recipe", "original"), model.prednet.extrap_start_time, **own(_RECIPE_KEYS))
    folder = f"runs/{_key(Prediction(model, frames, recipe))}"
    return Variant(name, settings, recipe, model.count_params(), folder)


@functools.cache
def _model_defaults(stack_sizes: tuple[int, ...]) -> Settings:
    return PredNetModel.from_settings(stack_sizes=stack_sizes).settings


def _key(task: Prediction) -> str:
    """Defaults are left out, so that a release with more settings finds the runs of an earlier one."""
    config = task.config()
    sizes = tuple(config["model"]["stack_sizes"])
    defaults = _model_defaults(sizes) | asdict(Recipe())
    settings = config["model"] | config["recipe"]
    identity = [
        sizes,
        {key: settings[key] for key in _KEYS if key in settings and settings[key] != defaults.get(key)},
        config["inputs"]["training_data"],
        config["inputs"]["validation_data"],
        config["execution"]["precision"],
    ]
    return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:12]
