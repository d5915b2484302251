"""The rating head: Bayesian matrix factorisation with features, fitted by Gibbs sampling."""
