"""`make notebooks` runs them. These check what is stored, and that the names they import still exist."""

import ast
import json
import re
from pathlib import Path

import pytest

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
pytestmark = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def cells(path, kind="code"):
    return [cell for cell in json.loads(path.read_text())["cells"] if cell["cell_type"] == kind]


def test_it_is_stored_small_and_after_one_clean_run(path):
    code = cells(path)
    assert [cell["execution_count"] for cell in code] == list(range(1, len(code) + 1))
    outputs = [output for cell in code for output in cell["outputs"]]
    assert [o for o in outputs if o["output_type"] == "error" or o.get("name") == "stderr"] == []
    assert any("image/jpeg" in output.get("data", {}) for output in outputs)
    assert path.stat().st_size < 500_000


def test_it_defines_nothing_and_its_imports_exist(path):
    lines = [line for cell in cells(path) for line in [*cell["source"], "\n"] if not line.startswith("%")]
    for node in ast.walk(ast.parse("".join(lines))):
        assert not isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Lambda)
        if isinstance(node, ast.ImportFrom):
            exec(ast.unparse(node), {})


def test_its_links_lead_somewhere(path):
    text = "".join(line for cell in cells(path, "markdown") for line in cell["source"])
    assert [link for link in re.findall(r"\]\(([^)#]+)", text) if not (path.parent / link).exists()] == []
