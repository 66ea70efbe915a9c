"""The code location: the synthetic data set, and every one that has run below LTR_HOME."""

import dagster as dg

from ltr_assets.defs import build_definitions
from ltr_assets.store.datasets import known_datasets, synthetic_dataset

_datasets = {dataset.name: dataset for dataset in (synthetic_dataset(), *known_datasets())}

defs = dg.Definitions.merge(build_definitions(*_datasets.values()), dg.Definitions(executor=dg.in_process_executor))
