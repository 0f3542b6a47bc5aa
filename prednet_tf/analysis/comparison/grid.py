"""A study as it is written: a TOML or JSON file of variants. docs/compare.md has the format."""

import itertools
import json
import math
import tomllib
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from prednet_tf.errors import InputError

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).with_name("studies").glob("*.toml"))}
COPY_LAST = "Copy-last"
PUBLISHED = ("mae", "mse", "survey_ssim")
MAX_VARIANTS = 1000
_MAX_BYTES = 2**20
_PARTS = {"title": str, "note": str, "defaults": dict, "variants": dict, "vary": dict, "published": dict}
Settings = dict[str, Any]


@dataclass(frozen=True)
class Study:
    """A grid whose form is checked, but not yet its settings.

    Attributes:
        name: What its files are called.
        origin: What messages call it.
        title: The table's heading.
        note: What a reader of the table should know.
        variants: Each row's settings, by its name.
        published: Other people's scores, by the row's name.
    """

    name: str
    origin: str
    title: str
    note: str
    variants: dict[str, Settings]
    published: dict[str, dict[str, float]]


def read_studies(names: Iterable[str]) -> list[Study]:
    """Each study once. "all" stands for the built-in ones."""
    wanted = (each for name in names for each in (BUILT_IN if name == "all" else [name]))
    studies = [read_study(name) for name in dict.fromkeys(wanted)]
    if repeated := _repeated(study.name for study in studies):
        raise InputError(f"Two studies are named {repeated[0]}, and would write one table. Rename a file.")
    return studies


def read_study(name: str) -> Study:
    """A built-in study, or the one in the file of that name."""
    path = BUILT_IN.get(name, Path(name))
    if path.suffix.lower() not in (".toml", ".json"):
        raise InputError(
            f"STUDY must be a .toml or .json file, or one of {', '.join(BUILT_IN)}; got {name!r}."
        )
    if not path.is_file():
        raise InputError(f"{path} does not exist.")
    if path.stat().st_size > _MAX_BYTES:
        raise InputError(f"{path} is too large to be a grid.")
    try:
        text = path.read_text(encoding="utf-8-sig")
        is_toml = path.suffix.lower() == ".toml"
        grid = tomllib.loads(text) if is_toml else json.loads(text, object_pairs_hook=_unrepeated)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid {path.suffix[1:].upper()} in UTF-8 ({error}).") from error
    try:
        for key, value in _table("The grid", grid, _PARTS).items():
            if not isinstance(value, _PARTS[key]):
                raise InputError(
                    f"{key} must be {'text' if _PARTS[key] is str else 'a table'}; got {value!r}."
                )
        variants = _variants(grid)
        published = _published(grid.get("published", {}), variants)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    return Study(path.stem, name, grid.get("title", path.stem), grid.get("note", ""), variants, published)


def _repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def _unrepeated(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON's own reader would keep the last of two variants of one name."""
    if repeated := _repeated(key for key, _ in pairs):
        raise ValueError(f"{repeated[0]!r} is given twice")
    return dict(pairs)


def _table(what: str, value: Any, keys: Collection[str] | None = None) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"{what} must be a table of keys and values; got {value!r}.")
    if keys is not None and (unknown := [key for key in value if key not in keys]):
        raise InputError(f"{what} has the unknown key {unknown[0]!r}. It takes {', '.join(keys)}.")
    return value


def _variants(grid: dict[str, Any]) -> dict[str, Settings]:
    """Each named variant with each combination of what `vary` lists."""
    vary = grid.get("vary", {})
    if not (vary or grid.get("variants")):
        raise InputError("There is nothing to compare. Add [variants.NAME] tables, or a [vary] table.")
    named = grid.get("variants") or {"": {}}
    for key, values in vary.items():
        if not (isinstance(values, list) and values):
            raise InputError(f"vary.{key} must be a list of the values to try; got {values!r}.")
    if (count := len(named) * math.prod(map(len, vary.values()))) > MAX_VARIANTS:
        raise InputError(f"It has {count:,} variants, and the limit is {MAX_VARIANTS:,}.")
    variants: dict[str, Settings] = {}
    for (name, own), *values in itertools.product(named.items(), *vary.values()):
        if both := _table(f"Variant {name!r}", own).keys() & vary.keys():
            raise InputError(f"Variant {name!r} sets {min(both)}, and so does vary. Keep one of them.")
        varied = dict(zip(vary, values, strict=True))
        parts = [" ".join(name.split()), *(f"{key}={value}" for key, value in varied.items())]
        label = ", ".join(filter(None, parts))
        if label in ("", COPY_LAST) or label in variants:
            raise InputError(f"Each row needs a name of its own, which {label!r} is not.")
        variants[label] = grid.get("defaults", {}) | own | varied
    return variants


def _published(published: dict[str, Any], variants: Collection[str]) -> dict[str, dict[str, float]]:
    for name, scores in _table("published", published, [COPY_LAST, *variants]).items():
        for metric, value in _table(f"published.{name}", scores, PUBLISHED).items():
            if type(value) not in (int, float) or not math.isfinite(value):
                raise InputError(f"published.{name}.{metric} must be a number; got {value!r}.")
    return published
