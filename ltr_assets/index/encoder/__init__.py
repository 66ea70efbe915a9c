"""The embedding model and the cross-encoder: their export to ONNX, and running them."""
