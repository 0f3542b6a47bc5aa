"""Scores of one predicted frame, for pixels from 0 to 1."""

import numpy as np
from skimage.metrics import structural_similarity

METRICS = ("mae", "mse", "psnr", "ssim")
MAX_PSNR = 100.0  # in place of infinity, for a frame that is matched exactly
SSIM_WINDOW = 7  # scikit-image's default


def frame_scores(actual: np.ndarray, predicted: np.ndarray) -> tuple[float, ...]:
    """The values of `METRICS` for frames of shape (height, width, channels)."""
    difference = predicted - actual
    mse = float(np.square(difference).mean(dtype="float64"))
    psnr = -10 * np.log10(max(mse, 10 ** (-MAX_PSNR / 10)))
    ssim = structural_similarity(actual, predicted, data_range=1, channel_axis=-1)
    return float(np.abs(difference).mean(dtype="float64")), mse, float(psnr), float(ssim)
