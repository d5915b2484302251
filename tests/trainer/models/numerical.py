"""Oracles for the models' updates, which need only the objective."""

import numpy as np


def slope(function, at, step=1e-4):
    """The gradient, by central differences in double precision."""
    at = np.asarray(at, np.float64)
    steps = step * np.eye(at.size).reshape(at.size, *at.shape)
    rises = [function(at + each) - function(at - each) for each in steps]
    return np.reshape(rises, at.shape) / (2 * step)


def ridge(table, targets, weights, precision, mean):
    """The x that minimises sum weights (targets - table x)^2 + sum precision (x - mean)^2."""
    table, precision = table.astype(np.float64), precision * np.ones(table.shape[1])
    matrix = table.T * weights @ table + np.diag(precision)
    return np.linalg.solve(matrix, table.T * weights @ targets + precision * mean)
