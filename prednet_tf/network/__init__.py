"""The PredNet layer and model, in `keras.ops` alone."""
