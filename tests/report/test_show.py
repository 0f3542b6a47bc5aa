import numpy as np
import pytest

from prednet_tf import Connectivity, InputError, PredNet, PredNetModel, show
from prednet_tf.report.wiring import links

CLIP = np.random.default_rng(0).integers(0, 256, (3, 4, 6, 3), "uint8")


def drawn(axes):
    return np.array([image.get_array() for image in axes.images])


def test_frames_of_any_type_are_drawn_on_one_scale():
    rows = {"bytes": CLIP, "words": CLIP.astype("uint16") * 257, "$floats$": CLIP / 255}
    figure = show.frames(rows, first=7)
    for axes, name in zip(figure.axes, rows, strict=True):
        np.testing.assert_allclose(drawn(axes), CLIP / 255, atol=1e-6)
        assert axes.get_ylabel() == name
        assert not axes.yaxis.label.get_parse_math()
    assert [label.get_text() for label in figure.axes[0].get_xticklabels()] == ["t = 7", "t = 8", "t = 9"]


def test_activity_is_the_mean_magnitude_over_its_own_peak():
    units = np.array([[1, -3], [-4, 4]], "float32").reshape(2, 1, 1, 2)
    active, silent = show.activity({"R1": units, "E2": 0 * units}).axes
    assert (drawn(active).ravel().tolist(), active.get_ylabel()) == ([0.5, 1], "R1\nto 4")
    assert drawn(silent).ravel().tolist() == [0, 0]


def test_images_fill_rows_of_the_given_length():
    (axes,) = show.images({"Parts": np.ones((5, 64, 64))}, columns=2).axes
    assert drawn(axes).shape[1:3] == (3 * 66 + 2, 2 * 66 + 2)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (CLIP, "dict of one or more arrays"),
        ({"batch": CLIP[None]}, r"'batch' must have the shape \(time, height, width, channels\)"),
        ({"long": CLIP.repeat(7, axis=0)}, "up to 20 frames; got 21"),
        ({"signed": CLIP.astype("int64")}, "'signed' must hold floats or unsigned integers"),
    ],
)
def test_what_cannot_be_drawn_is_named(rows, message):
    with pytest.raises(InputError, match=message):
        show.frames(rows)


@pytest.mark.parametrize("cut", [None, "feedback"])
@pytest.mark.parametrize("feedback", "ER")
def test_the_feedback_that_is_drawn_is_what_the_layer_reads(feedback, cut):
    layer = PredNet((3, 2), connectivity=Connectivity("R", feedback), cut=cut, output_mode="R0")
    _, state = layer.step(CLIP[:1])
    plain = np.asarray(layer.step(CLIP[1:2], state)[0])
    # Only a link from the level above can carry this change to R0 within one step.
    changed = state._replace(representation=(state.representation[0], state.representation[1] + 1))
    by_r = not np.array_equal(layer.step(CLIP[1:2], changed)[0], plain)
    changed = state._replace(error=(state.error[0], state.error[1] + 1))
    by_either = not np.array_equal(layer.step(CLIP[1:2], changed)[0], plain)
    expected = [(("R", 1), False)] if by_r else [(("E", 1), True)] if by_either else []
    found = [(start, late) for start, end, late in links(layer.architecture) if start[1] > end[1]]
    assert found == expected


def test_a_diagram_has_each_unit_and_link():
    (axes,) = show.wiring({"Mine": PredNetModel.from_preset("pred2")}).axes
    # Four links in each of three levels, and two between neighbours.
    assert (axes.get_title(), len(axes.texts), len(axes.patches)) == ("Mine", 12, 16)
