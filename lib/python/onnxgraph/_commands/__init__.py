"""The commands that `onnxgraph` hands over to Python, each installed as onnxgraph-NAME."""
