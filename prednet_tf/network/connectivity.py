"""How neighbouring levels are wired together."""

from dataclasses import asdict, dataclass
from typing import Any

from prednet_tf.errors import InputError, check_choice


@dataclass(frozen=True)
class Connectivity:
    """The two choices that tell the wirings apart.

    Args:
        source: The units of level l-1 whose convolution, pooled, is the target A_l:
            "E" (error) or "R" (representation), both of the current step.
        feedback: The units of level l+1 that R_l reads: "R" of the current step, or "E" of the
            previous one, since the current error is not known until the frame arrives.
    """

    source: str
    feedback: str

    def __post_init__(self) -> None:
        check_choice("source", self.source, ("E", "R"))
        check_choice("feedback", self.feedback, ("E", "R"))

    def serialize(self) -> str | dict[str, str]:
        return next((name for name, known in CONNECTIVITIES.items() if known == self), asdict(self))


CONNECTIVITIES = {
    "lotter": Connectivity(source="E", feedback="R"),
    "rbp": Connectivity(source="R", feedback="E"),
    "hybrid": Connectivity(source="R", feedback="R"),
}


def get_connectivity(value: Any) -> Connectivity:
    """Resolves a name, a `Connectivity`, or what `serialize` returned."""
    if isinstance(value, Connectivity):
        return value
    if isinstance(value, dict):
        if set(value) != {"source", "feedback"}:
            raise InputError(f"connectivity needs the keys source and feedback; got {value!r}.")
        return Connectivity(**value)
    check_choice("connectivity", value, CONNECTIVITIES)
    return CONNECTIVITIES[value]
