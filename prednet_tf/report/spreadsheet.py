"""The cells of CSV files."""

from typing import Any


def cell(value: Any) -> Any:
    """Floats get seven figures. Text stays text: a spreadsheet would run it if it started like a formula."""
    if isinstance(value, str):
        return "'" * value.lstrip().startswith(("=", "+", "-", "@")) + value
    return f"{value:.7g}" if isinstance(value, float) else value
