"""What a weights file holds, whichever program wrote it."""

from dataclasses import dataclass, field
from typing import Any

import h5py


@dataclass
class Stored:
    """A file's contents, not yet read into memory or checked.

    Attributes:
        arrays: The layer's arrays, by our stable names or in the original's order.
        config: The file's own description of the model, as parsed JSON, if it has one.
        settings: Model arguments that the file holds outside that description.
        backend: Whose convention the kernels follow.
    """

    arrays: dict[str, h5py.Dataset] | list[h5py.Dataset]
    config: Any = None
    settings: dict[str, Any] = field(default_factory=dict)
    backend: str = "tensorflow"
