"""Rewrites of a traced graph. A graph without these patterns is left as it is."""

from typing import Any

from onnxscript.rewriter import pattern, rewrite

SWAP_HEADS_AND_TOKENS = [0, 2, 1, 3]


def simplify_attention(model: Any) -> None:
    # Every layer reads the one mask, so a single match may not remove its nodes.
    rewrite(model, [pattern.RewriteRule(_with_open_mask, _without_mask, remove_nodes=False)])
    rewrite(model, [pattern.RewriteRule(_with_heads_split_outside, _with_heads_split_inside)])


def _with_open_mask(op: Any, query: Any, key: Any, value: Any) -> Any:
    """Matches attention with a mask that hides nothing, which transformers writes as `position >= 0`."""
    anything = pattern.ANY_VALUE
    positions = op.Unsqueeze(op.Unsqueeze(op.Range(0, anything, 1), anything), anything)
    mask = op.Expand(op.GreaterOrEqual(positions, 0), anything)
    return op.Attention(query, key, value, mask, _outputs=["attention"])


def _without_mask(op: Any, query: Any, key: Any, value: Any, attention: Any) -> Any:
    return op.Attention(query, key, value, **attention.producer().attributes)


def _with_heads_split_outside(op: Any, query: Any, key: Any, value: Any) -> Any:
    parts = [
        op.Transpose(op.Reshape(part, pattern.ANY_VALUE), perm=SWAP_HEADS_AND_TOKENS) for part in (query, key, value)
    ]
    attention = op.Attention(*parts, _outputs=["attention"])
    return op.Reshape(op.Transpose(attention, perm=SWAP_HEADS_AND_TOKENS), pattern.ANY_VALUE)


def _with_heads_split_inside(op: Any, query: Any, key: Any, value: Any, attention: Any) -> Any:
    node = attention.producer()
    query_heads, key_heads = (part.shape[1] for part in node.inputs[:2])
    return op.Attention(query, key, value, **node.attributes, q_num_heads=query_heads, kv_num_heads=key_heads)


def pool_in_order(model: Any) -> None:
    """ONNX Runtime sums one text's tokens in another order than a batch's. A running sum has one order."""
    rewrite(model, [pattern.RewriteRule(_sum_over_tokens, _last_running_sum)])


def _sum_over_tokens(op: Any, tokens: Any) -> Any:
    return op.ReduceSum(tokens, [1], keepdims=0)


def _last_running_sum(op: Any, tokens: Any) -> Any:
    return op.Gather(op.CumSum(tokens, op.Constant(value_int=1)), op.Constant(value_int=-1), axis=1)
