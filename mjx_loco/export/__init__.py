"""A trained policy as one ONNX file."""
