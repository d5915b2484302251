"""A prior turns a user's or an item's features into the mean that its vector is drawn towards.

Every prior has a method `mean(features)`, which returns a row for each of a batch. The default
model's is here. Those of the papers' models are in `braid.model.papers`.
"""
