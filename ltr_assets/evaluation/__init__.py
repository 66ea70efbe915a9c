"""The comparison of a model with its baselines, and the gate."""
