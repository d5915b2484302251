"""Oracles for the models' updates, which need nothing but the objective."""

import numpy as np


def numerical_gradient(function, point, step=1e-4):
    """Return the gradient at `point`, by central differences in double precision."""
    point = np.asarray(point, np.float64)
    offsets = step * np.eye(point.size).reshape(point.size, *point.shape)
    differences = [function(point + offset) - function(point - offset) for offset in offsets]
    return np.reshape(differences, point.shape) / (2 * step)


def ridge(design, targets, weights, precision, mean):
    """Return the x that minimises sum weights (targets - design x)² + sum precision (x - mean)²."""
    design = design.astype(np.float64)
    precision = precision * np.ones(design.shape[1])
    matrix = design.T * weights @ design + np.diag(precision)
    return np.linalg.solve(matrix, design.T * weights @ targets + precision * mean)
