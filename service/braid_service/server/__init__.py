"""The processes of `braid serve`: the launcher, its HTTP workers and their supervisor."""
