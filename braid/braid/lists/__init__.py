"""The pipeline that turns a query into a ranked list, and the recommender that runs it."""
