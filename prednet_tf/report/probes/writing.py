"""A probe's files, and its measures as text."""

from pathlib import Path
from typing import Any

import matplotlib

from prednet_tf.analysis.probes.findings import Finding, Outcome, summarize
from prednet_tf.files import PathLike, replacing, write_json
from prednet_tf.report.probes import motion, objects, units
from prednet_tf.report.probes.panels import NAMES, STYLE

FIGURES = {
    "flow": motion.flow,
    "shape": objects.shape,
    "on-off": units.on_off,
    "end-stopping": units.end_stopping,
    "illusory-contours": units.illusory_contours,
    "flash-lag": motion.flash_lag,
    "illusory-motion": motion.illusory_motion,
    "readout": objects.readout,
}


def write_outcome(out: PathLike, name: str, outcome: Outcome, **facts: Any) -> Path:
    """Writes `results.json`, with `facts` at its top, and `figure.png`, which it returns."""
    write_json(Path(out, "results.json"), {"probe": name, **facts, **outcome.to_json()})
    with matplotlib.rc_context(STYLE), replacing(path := Path(out, "figure.png")) as scratch:
        FIGURES[name](outcome).savefig(scratch, dpi=150)
    return path


def table(outcome: Outcome) -> str:
    """A row for each measure, and a column for each network or baseline."""

    def cell(finding: Finding, measure: str) -> str:
        if measure not in finding.measures:
            return ""
        mean, _, sem, count = summarize(finding.measures[measure])
        return f"{mean:z.3f}" + f" ± {sem:.3f}" * (count > 1) + f" ({count})" if count else "undefined"

    findings = outcome.findings
    measures = dict.fromkeys(name for finding in findings.values() for name in finding.measures)
    rows = [["", *(NAMES[name] for name in findings)]]
    rows += [[measure, *(cell(finding, measure) for finding in findings.values())] for measure in measures]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["   ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]) for name, *cells in rows]
    heading = f"Mean ± standard error (number of {outcome.protocol['sample']})"
    return "\n".join([heading, *map(str.rstrip, lines)])
