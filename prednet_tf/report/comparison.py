"""A study's table, as CSV for programs and as Markdown for people."""

import csv
import io
import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from prednet_tf.analysis.comparison.grid import COPY_LAST, PUBLISHED, Study
from prednet_tf.analysis.comparison.results import Result
from prednet_tf.files import replacing, write_text
from prednet_tf.report import spreadsheet
from prednet_tf.report.comparison_plots import comparison_figure

# The metrics that the Markdown shows: each one's heading, and its decimals where its values are 0.1 or more.
_SHOWN = {"mae": ("MAE", 4), "mse": ("MSE", 4), "ssim": ("SSIM", 3), "survey_ssim": ("Survey's SSIM", 3)}
_LEGEND = (
    "Scores are the mean ± the sample standard deviation over the seeds. The survey's SSIM is its own "
    "measure, and far higher than the usual one. Level errors are each level's mean E on validation, from "
    "level 0 up. Seconds are one run's training."
)
Record = dict[str, Any]


@dataclass(frozen=True)
class Row:
    """A variant's name, size, length of training and folder, and each seed's result."""

    name: str
    parameters: int
    steps: int
    folder: str
    results: Sequence[Result]

    @property
    def finished(self) -> list[Result]:
        return [result for result in self.results if not result.diverged]


def write_comparison(out: Path, name: str, study: Study, rows: Sequence[Row], facts: str) -> str:
    """Writes `name`.csv, .md and .png, and returns the Markdown table. `facts` says how it was made."""
    records = _records(study, rows)
    writer = csv.DictWriter(text := io.StringIO(), _columns(records), lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: spreadsheet.cell(value) for key, value in record.items()} for record in records)
    write_text(out / f"{name}.csv", text.getvalue())
    with replacing(out / f"{name}.png") as scratch:
        comparison_figure(study.title, {row.name: row.finished for row in rows}).savefig(scratch, dpi=120)
    table, picture = _markdown(records), f"![Scores, curves and level errors]({quote(name)}.png)"
    parts = [f"# {_plain(study.title)}", _plain(facts), table, _plain(study.note), _LEGEND, picture]
    write_text(out / f"{name}.md", "\n\n".join(filter(None, parts)) + "\n")
    return table


def _records(study: Study, rows: Sequence[Row]) -> list[Record]:
    copy_last = next((result.copy_last for row in rows for result in row.finished), {})
    records = [{"variant": COPY_LAST, **copy_last}, *map(_record, rows)]
    for record in records:
        published = study.published.get(record["variant"], {})
        record |= {f"published_{metric}": published[metric] for metric in PUBLISHED if metric in published}
    return records


def _record(row: Row) -> Record:
    record = {"variant": row.name, "parameters": row.parameters, "steps": row.steps}
    record |= {"seeds": len(row.finished), "diverged": len(row.results) - len(row.finished)}
    measured = [
        result.model
        | {"seconds": result.seconds}
        | {f"error_{level}": error for level, error in enumerate(result.errors)}
        for result in row.finished
    ]
    for key in measured[0] if measured else ():
        values = [each[key] for each in measured]
        record[key] = statistics.fmean(values)
        record[f"{key}_sd"] = statistics.stdev(values) if len(values) > 1 else None
    return record | {"folder": row.folder}


def _columns(records: Sequence[Record]) -> list[str]:
    """In the order of the record that has most."""
    return list(dict.fromkeys(key for record in sorted(records, key=len, reverse=True) for key in record))


def _markdown(records: Sequence[Record]) -> str:
    columns = {
        "Variant": [_name(record) for record in records],
        "Parameters": [_number(record, "parameters", ",") for record in records],
    }
    for metric, (heading, decimals) in _SHOWN.items():
        least = min((abs(record[metric]) for record in records if record.get(metric)), default=1)
        decimals = max(decimals, 2 - int(f"{least:e}".split("e")[1]))  # three figures, however small
        columns[heading] = [_number(record, metric, f".{decimals}f", spread=True) for record in records]
    columns["Level errors"] = [
        " / ".join(f"{value:.2g}" for key, value in record.items() if re.fullmatch(r"error_\d+", key))
        for record in records
    ]
    columns["Seconds"] = [_number(record, "seconds", ",.0f") for record in records]
    for metric in PUBLISHED:
        heading = "Published " + _SHOWN[metric][0].replace("Survey", "survey")
        columns[heading] = [_number(record, f"published_{metric}", ".4f") for record in records]
    filled = [[heading, *cells] for heading, cells in columns.items() if any(cells)]
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in filled]
    headings, *lines = zip(*padded, strict=True)
    rule = tuple("-" * len(heading) for heading in headings)
    return "\n".join(f"| {' | '.join(line)} |" for line in (headings, rule, *lines))


def _name(record: Record) -> str:
    name, diverged = _plain(record["variant"]), record.get("diverged")
    return f"{name} ({diverged} of {diverged + record['seeds']} diverged)" if diverged else name


def _number(record: Record, key: str, form: str, spread: bool = False) -> str:
    values = [record.get(key), record.get(f"{key}_sd") if spread else None]
    return " ± ".join(format(value, form) for value in values if value is not None)


def _plain(text: str) -> str:
    """Users' text as one line that Markdown takes literally. Within a word, _ is literal already."""
    return re.sub(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))
