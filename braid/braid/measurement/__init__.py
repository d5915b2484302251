"""What lists earn: their ids and counts, and the comparison of an experiment's variants."""
