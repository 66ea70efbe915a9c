"""The Dagster and MLflow UIs as local processes, for `ltr ui`."""
