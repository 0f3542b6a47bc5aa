"""The original's protocol, from which models, data, training and commands all take their defaults."""

WINDOW = 10  # frames that a model is shown
HORIZON = 5  # frames that it forecasts after them
BATCH_SIZE = 4  # Keras's own 32 would need tens of gigabytes for the KITTI model
