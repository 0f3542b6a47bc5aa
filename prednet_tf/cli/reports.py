"""Where a report goes when `--out` does not say."""

import itertools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any


def folder_for_data(usual: Path, data: Path, record: str, is_same: Callable[[dict[str, Any]], bool]) -> Path:
    """`usual`, or a folder named for the data if that would replace a report on other data.

    `is_same` is given the JSON of an earlier report's file `record`.
    """

    def is_free(folder: Path) -> bool:
        try:
            return is_same(json.loads((folder / record).read_bytes()))
        except FileNotFoundError:
            return True
        except (ValueError, LookupError, TypeError, AttributeError):
            return False  # it is not known what that file is, so it stays

    named = f"{usual}-data-{data.resolve().name}"
    numbered = (Path(f"{named}-{number}") for number in itertools.count(2))
    return next(filter(is_free, itertools.chain([usual, Path(named)], numbered)))
