"""What runs on a robot. It needs Python 3.8, numpy, onnxruntime and cyclonedds, and nothing of mjx_loco."""
