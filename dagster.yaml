# For plain `dagster dev` in this folder, which reads this file unless DAGSTER_HOME is set.
# It shares the run history of `ltr run`; .env says where that is.
telemetry:
  enabled: false
nux:
  enabled: false
storage:
  sqlite:
    base_dir:
      env: LTR_DAGSTER_STORAGE
