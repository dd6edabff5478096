"""What needs a model to run: `compare` and `calibrate`, on ONNX Runtime.

Only `results` loads with the package, as numpy takes longer to load than most edits take to run.
"""
