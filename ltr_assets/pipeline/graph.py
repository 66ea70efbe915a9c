"""The stages that appear as assets. The others are steps inside those."""

from ltr_assets.pipeline.data import query_splits, raw_corpus
from ltr_assets.pipeline.evaluation import evaluation_report
from ltr_assets.pipeline.features import feature_tables, group_arrays
from ltr_assets.pipeline.indexes import embeddings, lexical_index
from ltr_assets.pipeline.retrieval import baseline_weights, candidates
from ltr_assets.pipeline.training import lambdamart_model

ASSET_STAGES = (
    raw_corpus,
    query_splits,
    lexical_index,
    embeddings,
    candidates,
    baseline_weights,
    feature_tables,
    group_arrays,
    lambdamart_model,
    evaluation_report,
)
