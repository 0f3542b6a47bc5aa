"""docs/survey.md names only things that exist, and leaves out no equation, table or figure."""

import pkgutil
import re
from pathlib import Path

import pytest
from typer.main import get_command

import prednet_tf
from prednet_tf.analysis.comparison.grid import BUILT_IN
from prednet_tf.analysis.probes import PROBES
from prednet_tf.cli.app import app
from prednet_tf.network.presets import PRESETS
from prednet_tf.pcn.architecture import PRESETS as PCN_PRESETS
from prednet_tf.training.recipes import RECIPES

DOCS = Path(__file__).parents[1] / "docs"
PAGE = (DOCS / "survey.md").read_text(encoding="utf-8")


def spans(pattern):
    found = sorted({span for span in re.findall(r"`([^`]+)`", PAGE) if re.match(pattern, span)})
    assert found
    return found


def parsed(line):
    """A command line's command, the words that name it, and the words after those."""
    command, path, words = get_command(app), [], line.split()[1:]
    while hasattr(command, "commands"):
        path.append(words.pop(0))
        assert path[-1] in command.commands, line
        command = command.commands[path[-1]]
    return command, " ".join(path), words


@pytest.mark.parametrize(("header", "count"), [("Equation", 26), ("Table", 6), ("Figure", 17)])
def test_each_number_has_one_row(header, count):
    table = PAGE.split(f"\n| {header} |")[1].split("\n\n")[0]
    cells = [row.split("|")[1] for row in table.splitlines()[2:]]
    assert sorted(map(int, re.findall(r"\d+", " ".join(cells)))) == list(range(1, count + 1))


def test_dotted_names_resolve_and_calls_run():
    for span in spans(r"prednet_tf\."):
        pkgutil.resolve_name(span.split("(")[0])
        if "(" in span:
            eval(span, {"prednet_tf": prednet_tf})


def test_bare_settings_build_a_model():
    for span in spans(r"\w+="):
        name, value = span.replace('"', "").split("=")
        assert prednet_tf.PredNetModel.from_preset("rb6", **{name: value}).settings[name] == value


def test_commands_have_their_flags_presets_and_recipes():
    for line in spans("prednet "):
        command, path, words = parsed(line)
        flags = {flag for parameter in command.params for flag in parameter.opts}
        assert {word for word in words if word.startswith("--")} <= flags, line
        choices = {"--preset": PCN_PRESETS if path == "pcn train" else PRESETS, "--recipe": RECIPES}
        for flag, value in re.findall(r"(--preset|--recipe) (\S+)", line):
            assert value in choices[flag], line


def test_it_names_exactly_the_studies_probes_and_experiments_that_exist():
    def named(command):
        return {word for line in spans(f"prednet {command} ") for word in line.split()[2:]} - {"MODEL"}

    assert named("compare") == set(BUILT_IN)
    assert named("probe") == set(PROBES)
    assert named("classical") == set(get_command(app).commands["classical"].commands)


def test_links_lead_to_headings():
    for page, anchor in re.findall(r"\]\(([\w.]*)#([^)]+)\)", PAGE):
        text = (DOCS / page).read_text(encoding="utf-8") if page else PAGE
        headings = re.findall(r"^#+ (.+)", text, re.MULTILINE)
        assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], page
