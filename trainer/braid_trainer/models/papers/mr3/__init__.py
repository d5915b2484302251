"""MR3++ and its ablations: ratings, reviews, trust, and which items were rated."""
