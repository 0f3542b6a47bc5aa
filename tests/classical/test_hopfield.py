import warnings
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from benchmarks import classical_plain as plain
from prednet_tf.classical import Hopfield, stimuli
from prednet_tf.classical.experiments.hopfield import occlusion

PATTERNS = stimuli.random_patterns(6, 40)


def flipped(patterns, share):
    return patterns * np.where(np.random.default_rng(1).random(patterns.shape) < share, -1, 1)


@pytest.mark.parametrize(
    ("rule", "couplings"),
    [("hebb", PATTERNS.T @ PATTERNS / 40), ("projection", np.linalg.pinv(PATTERNS) @ PATTERNS)],
)
def test_both_rules_give_their_textbook_couplings(rule, couplings):
    W, model = couplings - np.diag(np.diag(couplings)), Hopfield(rule).fit(PATTERNS[:4]).learn(PATTERNS[4:])
    assert_allclose(model.couplings_, W, atol=1e-6)
    s = flipped(PATTERNS, 0.4)
    assert_allclose(model.energy(s, {"s": s}), -np.sum(s @ W * s, axis=1) / 2, atol=1e-4)
    assert_array_equal(model.step(s, {"s": s})["s"], np.where((s @ W).round(5) >= 0, 1, -1))


@pytest.mark.parametrize(("count", "least", "most"), [(50, 0.99, 1), (100, 0.35, 0.6)])
def test_hebbs_rule_fails_past_its_capacity(count, least, most):
    patterns = stimuli.random_patterns(count, 500)
    cues, couplings = flipped(patterns, 0.1), plain.hebb(patterns)
    recalled = Hopfield("hebb").fit(patterns).infer(cues, 50).state["s"]
    assert_array_equal(recalled, plain.hopfield_recall(lambda s: s @ couplings, cues, 50))
    assert least <= np.mean(recalled * patterns) <= most


def test_many_wide_cues_end_where_each_would_by_itself():
    patterns = stimuli.random_patterns(150, 1000)  # just past capacity, where some cues wander for long
    cues = flipped(patterns[:80], 0.2)
    recall = partial(plain.hopfield_recall, lambda s: s @ patterns.T @ patterns - 150 * s, cues)
    expected = {steps: recall(steps) for steps in (16, 256)}
    assert 0.1 < (expected[16] != expected[256]).any(axis=1).mean() < 0.9
    with warnings.catch_warnings(action="error", category=ConvergenceWarning):
        assert_array_equal(Hopfield("hebb").fit(patterns).transform(cues), expected[256])
    with pytest.warns(ConvergenceWarning, match="max_steps=16"):
        assert_array_equal(Hopfield("hebb", max_steps=16).fit(patterns).transform(cues), expected[16])


def test_only_the_projection_tells_similar_patterns_apart():
    results = occlusion(np.random.default_rng(0))
    at = results["hidden"].index(0.7)
    assert results["projection"]["overlaps"][at] == 1
    assert results["hebb"]["overlaps"][at] == pytest.approx(0.6, abs=0.03)
    assert results["projection"]["right_family"][at] == results["hebb"]["right_family"][at] == 1


def test_asynchronous_updates_never_raise_the_energy():
    model, s = Hopfield("hebb", update="asynchronous").fit(PATTERNS), stimuli.random_patterns(8, 40, seed=2)
    inference, W = model.infer(s), plain.hebb(PATTERNS)
    for unit in np.tile(model.get_weights()["order"].astype(int), inference.steps):
        s[:, unit] = np.where(s @ W[unit] >= 0, 1, -1)
    assert_array_equal(inference.state["s"], s)
    assert inference.converged and inference.steps > 1 and np.diff(inference.energies).max() <= 0


@pytest.mark.parametrize(("off", "on"), [(-1, 1), (False, True), (0, 255), (40, 200)])
def test_any_two_levels_are_completed_in_their_own_unit(off, on):
    images, hidden = np.where(PATTERNS > 0, on, off).reshape(6, 5, 8), np.arange(40).reshape(5, 8) >= 28
    assert_array_equal(Hopfield().fit(images).complete(np.where(hidden, on, images), hidden), images)


def test_too_many_patterns_get_a_warning():
    with pytest.warns(UserWarning, match="every state is a memory"):
        Hopfield().fit(stimuli.random_patterns(60, 20))


def test_noise_on_the_off_level_is_still_off():
    on = PATTERNS > 0
    scans = np.clip(255 * on + np.random.default_rng(0).normal(0, 3, on.shape), 0, 255).astype("uint8")
    assert_array_equal(Hopfield().fit(scans).components_, PATTERNS)
    assert_array_equal(Hopfield().fit(on).transform(0.9 * on + 0.05), PATTERNS)
