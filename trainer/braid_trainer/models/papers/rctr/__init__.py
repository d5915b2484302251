"""Relational collaborative topic regression (Wang and Li, 2015): `rctr`, `ctr` and `wmf`."""
