"""Features, one file a family. `Featurizer.matrix` builds them for training and for serving."""
