"""The defaults that models, data, training and commands share. The first three are the original's."""

WINDOW = 10  # frames that a model is shown
HORIZON = 5  # frames that it forecasts after them
BATCH_SIZE = 4  # Keras's own 32 would need tens of gigabytes for the KITTI model
WARM_UP = 5  # frames that a model gets to settle, before anomalies count
