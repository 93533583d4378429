"""Fit a small perceptron from scratch, and put it in the form that `merging.network` reads."""

import json
import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from napari_gestalt.algorithms.merging.weights import arrays, as_arrays

from .numbers import FOLDER


def perceptron(terms, answers, weights, hidden, epochs, penalty=0.01):
    """The layers of a classifier of the rows of `terms`, each as its weights over its biases."""
    terms = np.clip(terms, *limits(terms))
    mean, spread = terms.mean(axis=0), terms.std(axis=0) + 1e-6
    model = MLPClassifier(hidden, alpha=penalty, batch_size=256, random_state=0, warm_start=True)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for rate, share in ((0.004, 0.6), (0.001, 0.25), (0.0002, 0.15)):
            model.set_params(learning_rate_init=rate, max_iter=max(round(share * epochs), 1))
            model.fit((terms - mean) / spread, answers, weights / weights.mean())
    layers = [np.vstack(each) for each in zip(model.coefs_, model.intercepts_, strict=True)]
    first = layers[0][:-1] / spread[:, None]
    return [np.vstack([first, layers[0][-1] - mean @ first]), *layers[1:]]


def limits(terms):
    return np.quantile(terms, [0.0005, 0.9995], axis=0)


def plain(note, names, terms, layers, **more):
    """The model as its JSON file has it. `terms` are those that it was fitted on."""
    rows = np.column_stack([*limits(terms), layers[0][:-1]])
    return {
        "fitted": note,
        **more,
        "terms": dict(zip(names, rounded(rows), strict=True)),
        "biases": rounded(layers[0][-1]),
        "layers": [rounded(layer) for layer in layers[1:]],
    }


def use(model, fitted):
    """Make this process use `fitted` in place of the shipped model."""
    if not (FOLDER / f"{model}.json").exists():
        write(model, fitted)
    arrays(model).update(as_arrays(fitted))


def write(model, fitted):
    """Replace the shipped model, with a line for each term."""
    rows = ",\n".join(f"{json.dumps(k)}: {_packed(v)}" for k, v in fitted["terms"].items())
    parts = [
        f'"terms": {{\n{rows}}}' if key == "terms" else f'"{key}": {_packed(value)}'
        for key, value in fitted.items()
    ]
    (FOLDER / f"{model}.json").write_text("{" + ",\n".join(parts) + "}\n", "utf-8")


def _packed(value):
    return json.dumps(value, separators=(",", ":"))


def rounded(values):
    return np.vectorize(lambda value: float(f"{value:.4g}") if abs(value) > 1e-5 else 0.0)(
        values
    ).tolist()
