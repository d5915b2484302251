"""Textual co-factorisation of ratings, clicks and text: `tcf`, `cdl` and `emb-mf`."""
