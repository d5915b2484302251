"""Priors turn features into the mean that a row starts from: `prior.mean(features) -> Matrix`."""
