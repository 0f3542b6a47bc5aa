from pathlib import Path

import numpy as np

FIXTURES = Path(__file__).parent / "fixtures"
REFERENCE = FIXTURES / "reference"
CASES = sorted(path.name for path in REFERENCE.iterdir())


def close(actual, expected, tolerance=1e-5):
    assert np.shape(actual) == np.shape(expected)
    np.testing.assert_allclose(np.asarray(actual), expected, rtol=0, atol=tolerance)


def random_clips(*shape, seed=0):
    return np.random.default_rng(seed).random(shape, dtype="float32")


def randomize(layer, seed=0):
    """Gives a layer or model weights large enough to saturate some gates and reach the pixel cap."""
    rng = np.random.default_rng(seed)
    layer.set_weights(
        [
            rng.normal(0.2, 0.3, w.shape)
            if w.ndim == 1
            else rng.normal(0, 2 / np.sqrt(w[..., 0].size), w.shape)
            for w in layer.get_weights()
        ]
    )
    return layer
