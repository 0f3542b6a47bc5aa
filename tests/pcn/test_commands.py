import json

import pytest
from PIL import Image

from prednet_tf import pcn
from tests.data.test_images import write_pictures
from tests.helpers import FIXTURES, close
from tests.pcn.helpers import weights_of
from tests.training.runs import history

QUICK = ["--layers", "6p", "--cycles", 1, "--batch-size", 12, "--learning-rate", 0.05, "--epochs", 4]


def test_train_extend_and_compare(prednet, images, tmp_path):
    run, plain, out = tmp_path / "<b>$x^$", tmp_path / "_plain", tmp_path / "report"
    train = ["pcn", "train", "--data", images, *QUICK]
    assert "accuracy 100.00%" in prednet(*train, "--out", run)
    assert {"model.h5", "checkpoint.h5", "config.json", "loss.png"} < {path.name for path in run.iterdir()}
    assert "recipe.cosine_epochs is 4 there" in prednet(*train, "--out", run, "--epochs", 5, status=2)
    assert "Continuing" in prednet(*train, "--out", run, "--epochs", 5, "--cosine-epochs", 4)
    assert len(history(run)) == 5
    assert "use `prednet pcn evaluate`" in prednet("info", run, status=2)
    assert "layers 10p, 123 parameters" in prednet(
        *train, "--out", plain, "--preset", "global-small", "--layers", "5p", "--equal-plain"
    )

    assert "points on _plain" in prednet("pcn", "evaluate", plain, run, "--data", images, "--out", out)
    models = json.loads((out / "results.json").read_text())["models"]
    assert models[run.name]["accuracy"] == 1
    assert {"hopfield", "svm"} < models["_plain"]["occlusion"].keys()
    assert "hopfield" not in models[run.name]["occlusion"]
    page = (out / "report.html").read_text()
    assert "&lt;b&gt;$x^$" in page
    assert "<b>" not in page
    assert len(list(out.glob("*.png"))) == page.count("<img") == 3

    prednet("pcn", "evaluate", run, "--data", images, "--out", out, "--split", "val", "--samples", 0)
    assert json.loads((out / "results.json").read_text())["images"] == 12
    assert not list(out.glob("*.png"))
    (out / "occlusion.png").write_text("mine")
    Image.new("L", (1, 1)).save(out / "cycles.png")
    prednet("pcn", "evaluate", run, "--data", images, "--out", out, "--samples", 0)
    assert len(list(out.glob("*.png"))) == 2


def test_a_model_remembers_its_size_and_classes(prednet, tmp_path):
    data, run, tuned = write_pictures(tmp_path / "data", ["cat", "dog"]), tmp_path / "run", tmp_path / "tuned"
    train = ["pcn", "train", "--data", data, "--epochs", 1]
    prednet(*train, "--out", run, "--size", "2x2", "--layers", 2, "--preset", "global-a", "--cycles", 0)
    assert "2x2x1" in prednet(*train, "--out", tuned, "--from", run, "--learning-rate", 1e-9)
    close(*(weights_of(pcn.load(path))["forward_1"] for path in (run, tuned)), 1e-8)
    prednet("pcn", "evaluate", run, "--data", data, "--samples", 0)
    assert "2x2x1" in (run / "evaluation/report.html").read_text()
    other = write_pictures(tmp_path / "other", ["cat", "dog"])
    Image.new("L", (6, 4), 99).save(other / "cat/0.PNG")
    for folder, name in ((data, "all/"), (other, "all-data-other/"), (data, "all/")):
        printed = prednet("pcn", "evaluate", run, "--data", folder, "--samples", 0, "--split", "all")
        assert f"evaluation-split-{name}report.html" in printed
    (data / "cat").rename(data / "ant")
    assert "class 'cat' where" in prednet("pcn", "evaluate", run, "--data", data, status=2)


def test_a_test_split_is_cut_only_from_the_runs_own_images(prednet, tmp_path):
    data, run = write_pictures(tmp_path / "data", ["cat", "dog"], count=6), tmp_path / "run"
    train = ["pcn", "train", "--data", data, "--epochs", 1, "--layers", 2, "--cycles", 0]
    assert "whose folders are classes" in prednet(*train, "--out", data / "run", status=2)
    assert not (data / "run").exists()
    assert "Classes: cat, dog" in prednet(*train, "--out", run)
    evaluate = ["pcn", "evaluate", run, "--data"]
    assert "whose folders are classes" in prednet(*evaluate, data, "--out", data / "report", status=2)
    (data / "cat/25.PNG").unlink()
    assert "--split all" in prednet(*evaluate, data, status=2)

    new = write_pictures(tmp_path / "new", ["cat", "dog"], count=2)
    assert "on the 4 images" in prednet(*evaluate, new, "--split", "all")
    found = json.loads((run / "evaluation-split-all/results.json").read_text())["models"]["run"]
    assert found["reconstruction"] == [{"before": None}]
    assert "svm" not in found["occlusion"]  # it would learn from what it is scored on
    assert "4 images are too few" in (run / "evaluation-split-all/report.html").read_text()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--preset", "kitti"], "preset must be one of"),
        (["--layers", "16,,x"], "layers must list"),
        (["--shift", 8], "would leave nothing"),
        (["--from", "model.h5", "--cycles", 1], "--from says which model"),
        (["--from", FIXTURES / "format-1/run"], "holds no PCN"),
        (["--data", "nowhere"], "nowhere does not exist"),
    ],
)
def test_a_mistake_gets_a_line_and_leaves_nothing(prednet, images, tmp_path, flags, message):
    assert message in prednet("pcn", "train", "--data", images, "--out", tmp_path / "run", *flags, status=2)
    assert not (tmp_path / "run").exists()
