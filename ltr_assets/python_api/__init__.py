"""What `import ltr_assets` offers: `Ranker`, `run` and `read_dataset`."""
