from ltr_assets_tests.dagster_project import empty_history, instance  # noqa: F401
from ltr_assets_tests.operations import webhook  # noqa: F401  (a fixture for these tests)
