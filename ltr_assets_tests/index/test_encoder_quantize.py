import numpy as np
import onnx
import onnxruntime
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from ltr_assets.index.encoder.quantize import quantize, quantize_weights


@given(arrays(np.float32, array_shapes(min_dims=2, max_dims=2), elements=st.floats(-9, 9, width=32)))
def test_weights_are_within_half_a_step_and_cannot_overflow_16_bits(weights):
    integers, scales = quantize_weights(weights)
    assert np.all(np.abs(integers * scales - weights) <= 0.501 * scales)
    for start in range(0, len(weights), 2):
        pair = integers[start : start + 2].astype(int)
        assert 255 * np.maximum(pair, 0).sum(axis=0).max() < 2**15
        assert 255 * np.minimum(pair, 0).sum(axis=0).min() >= -(2**15)


def test_layers_with_and_without_a_bias_survive_an_outlying_channel():
    random = np.random.default_rng(0)
    size = np.where(np.arange(64) == 3, 100, 1)
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["": 23]>
        layers (float[1, n, 64] x) => (float[1, n, 32] biased, float[1, n, 32] plain) {
            product = MatMul(x, weights)
            biased = Add(product, bias)
            plain = MatMul(x, weights)
        }""")
    weights = (random.normal(size=(64, 32)) / size[:, None]).astype(np.float32)
    bias = random.normal(scale=10, size=32).astype(np.float32)
    model.graph.initializer.extend(map(onnx.numpy_helper.from_array, (weights, bias), ("weights", "bias")))
    sample, unseen = (random.normal(size=(2, 1, 50, 64)) * size).astype(np.float32)

    quantize(model, [{"x": sample}])

    assert "MatMul" not in {node.op_type for node in model.graph.node}
    biased, plain = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": unseen})
    exact = unseen @ weights
    assert np.linalg.norm(plain - exact) < 0.04 * np.linalg.norm(exact)
    np.testing.assert_allclose(biased, plain + bias, atol=1e-4)
