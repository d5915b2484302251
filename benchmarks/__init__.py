"""Braid beside its peers. `python -m benchmarks` lists what can be measured."""
