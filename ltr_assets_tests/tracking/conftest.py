from ltr_assets_tests.operations import webhook  # noqa: F401  (a fixture for these tests)
