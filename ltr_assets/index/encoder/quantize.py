"""Rewrites an exported transformer to use 8-bit matrix products.

Kept in place of ONNX Runtime's quantizer, which misses the documented agreement with the original model: on titles its
mean cosine is 0.994 against 0.999 here, because a few outlying activation channels set the scale for all of them.
"""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

RUNTIME_DOMAIN = "com.microsoft"
# Outlying activation channels are shrunk and their weights grown to match (SmoothQuant, Xiao et al. 2023).
OUTLIER_QUANTILE = 0.9
SMOOTHING_POWER = 0.65
HEADROOM = 1.1  # an activation this far beyond those of the samples is still not clipped
LEAST_VOCABULARY = 1024


def quantize_weights(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Round the weights to int8, with a scale for each column.

    Without VNNI, x86 adds the products of rows 2k and 2k + 1 in 16 bits. Activations reach 255, so the two weights must
    sum to at most 128 in size; rounding adds up to 1.
    """
    pair_sums = np.add.reduceat(weights, np.arange(0, len(weights), 2))
    scales = _nonzero(np.maximum(np.abs(weights).max(axis=0), np.abs(pair_sums).max(axis=0)) / 127)
    return np.round(weights / scales).astype(np.int8), scales


def quantize(model: onnx.ModelProto, samples: Iterable[dict[str, np.ndarray]]) -> None:
    """Quantize in place. The samples fix each activation's scale, so a text's output does not depend on its batch."""
    rewrite = _Rewrite(model.graph)
    layers: dict[str, list[onnx.NodeProto]] = defaultdict(list)
    for node in model.graph.node:
        if node.op_type == "MatMul" and rewrite.rank(node.input[1]) == 2:
            layers[node.input[0]].append(node)
    activations = _activations(model, list(layers), samples)
    for node in model.graph.node:
        if node.op_type == "MatMul" and node.input[0] in layers and rewrite.rank(node.input[1]) == 2:
            if node.input[0] in activations:
                rewrite.add_linear_layers(layers[node.input[0]], activations.pop(node.input[0]))
        elif rewrite.is_vocabulary_lookup(node):
            rewrite.add_lookup(node)
        elif node.op_type == "Gelu":
            rewrite.add("FastGelu", node.input, node.output, domain=RUNTIME_DOMAIN)
        elif node.output[0] not in rewrite.absorbed:
            rewrite.nodes.append(node)
    rewrite.apply()
    model.opset_import.append(helper.make_opsetid(RUNTIME_DOMAIN, 1))


def _nonzero(scales: np.ndarray) -> np.ndarray:
    return np.maximum(scales, np.float32(1e-12))


def _activations(
    model: onnx.ModelProto, names: list[str], samples: Iterable[dict[str, np.ndarray]]
) -> dict[str, np.ndarray]:
    """The values that the named tensors take on the samples, with a row for each token."""
    outputs = model.graph.output
    kept = len(outputs)
    outputs.extend(onnx.ValueInfoProto(name=name) for name in names)
    session = onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
    del outputs[kept:]
    runs = zip(*(session.run(names, sample) for sample in samples), strict=True)
    return {
        name: np.concatenate([value.reshape(-1, value.shape[-1]) for value in values])
        for name, values in zip(names, runs, strict=True)
    }


class _Rewrite:
    """The nodes and constants of the new graph, gathered while the old one is read."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.absorbed: set[str] = set()
        self._graph = graph
        self._constants = {tensor.name: tensor for tensor in graph.initializer}
        self._readers: dict[str, list[onnx.NodeProto]] = defaultdict(list)
        for node in graph.node:
            for name in node.input:
                self._readers[name].append(node)

    def rank(self, name: str) -> int | None:
        """The number of dimensions of a float constant, or None for any other tensor."""
        tensor = self._constants.get(name)
        return len(tensor.dims) if tensor is not None and tensor.data_type == onnx.TensorProto.FLOAT else None

    def is_vocabulary_lookup(self, node: onnx.NodeProto) -> bool:
        return (
            node.op_type == "Gather"
            and self.rank(node.input[0]) == 2
            and self._constants[node.input[0]].dims[0] >= LEAST_VOCABULARY
            and not any(axis.i for axis in node.attribute)
        )

    def add(
        self,
        operator: str,
        inputs: Iterable[str | np.ndarray],
        outputs: Iterable[str] = (),
        domain: str = "",
        **values: int,
    ) -> str:
        """Append a node, storing array inputs as constants; returns its first output."""
        names = [value if isinstance(value, str) else self._store(value) for value in inputs]
        outputs = list(outputs) or [f"int8.value{len(self.nodes)}"]
        self.nodes.append(helper.make_node(operator, names, outputs, None, None, domain, None, **values))
        return outputs[0]

    def add_lookup(self, node: onnx.NodeProto) -> None:
        table = self._value(node.input[0])
        scales = _nonzero(np.abs(table).max(axis=1, keepdims=True) / 127)
        rows = self.add("Gather", [np.round(table / scales).astype(np.int8), node.input[1]])
        rows = self.add("Cast", [rows], to=onnx.TensorProto.FLOAT)
        self.add("Mul", [rows, self.add("Gather", [scales, node.input[1]])], node.output)

    def add_linear_layers(self, layers: list[onnx.NodeProto], seen: np.ndarray) -> None:
        """Layers that read one input, such as query, key and value, share its quantization."""
        peaks = _nonzero(np.abs(seen).max(axis=0))
        smoothing = np.maximum(peaks / np.quantile(peaks, OUTLIER_QUANTILE), 1) ** SMOOTHING_POWER
        low, high = min((seen / smoothing).min(), 0) * HEADROOM, max((seen / smoothing).max(), 0) * HEADROOM
        scale = np.array(_nonzero(np.asarray((high - low) / 255)), np.float32)
        zero = np.array(np.rint(-low / scale), np.uint8)
        quantized = self.add("QuantizeLinear", [self.add("Mul", [layers[0].input[0], 1 / smoothing]), scale, zero])
        for layer in layers:
            weights = self._value(layer.input[1]) * smoothing[:, None]
            integers, scales = quantize_weights(weights)
            bias, output = self._absorb_bias(layer.output[0])
            # The bias corrects the mean error that rounding the weights causes on the samples.
            bias = bias + (seen.mean(axis=0) / smoothing) @ (weights - integers * scales)
            inputs = (quantized, integers, scale, scales, zero, "", bias)
            self.add("MatMulIntegerToFloat", inputs, [output], domain=RUNTIME_DOMAIN)

    def apply(self) -> None:
        used = {name for node in self.nodes for name in node.input}
        constants = [tensor for name, tensor in self._constants.items() if name in used]
        graph = self._graph
        graph.CopyFrom(helper.make_graph(self.nodes, graph.name, graph.input, graph.output, constants))

    def _absorb_bias(self, product: str) -> tuple[np.ndarray | float, str]:
        """The bias that is added to a product, and the name of their sum."""
        match self._readers[product]:
            case [add] if add.op_type == "Add" and self.rank(add.input[1]) == 1:
                self.absorbed.add(add.output[0])
                return self._value(add.input[1]), add.output[0]
        return 0.0, product

    def _value(self, name: str) -> np.ndarray:
        return numpy_helper.to_array(self._constants[name])

    def _store(self, value: np.ndarray) -> str:
        name = f"int8.constant{len(self._constants)}"
        self._constants[name] = numpy_helper.from_array(value, name)
        return name
