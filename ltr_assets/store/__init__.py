"""Where state lives: paths, locks, fingerprints, run records and the live pointer. Quick to import."""
