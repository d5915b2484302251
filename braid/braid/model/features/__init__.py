"""The ranker's features. Each module here that defines `FEATURES` adds a group of them.

A snapshot names the features that its ranker reads, and the service computes those groups only. So
a new module changes nothing for older snapshots, and the next training starts to use it.
"""
