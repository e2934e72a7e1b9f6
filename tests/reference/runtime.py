"""An exported graph in ONNX Runtime, beside the model that it stands for."""

import numpy as np
import onnx
import onnxruntime
from sklearn.base import is_classifier

from ensembla.files.onnx import onnx_inputs, to_onnx


def start(graph):
    onnx.checker.check_model(graph, full_check=True)
    return onnxruntime.InferenceSession(graph.SerializeToString())


def assert_same_in_onnx(model, X, tolerance=1e-12, given=None):
    session = start(to_onnx(model, given))
    for rows in (X, X[:1]):
        predicted, *shares = session.run(None, onnx_inputs(model, rows))
        expected = model.predict(rows)
        assert predicted.shape == expected.shape
        if is_classifier(model):
            assert predicted.tolist() == expected.tolist()
        else:
            assert abs(predicted - expected).max() <= tolerance * abs(model.predict(X)).max()
        assert len(shares) == hasattr(model, "predict_proba")
        if shares:
            expected = model.predict_proba(rows)
            expected = np.hstack(expected) if isinstance(expected, list) else expected
            np.testing.assert_allclose(shares[0], expected, rtol=0, atol=tolerance)
    return session
