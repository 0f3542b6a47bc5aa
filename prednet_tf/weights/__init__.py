"""Weight files in and out, the original's included."""
