"""What is lost by not retraining: for new users, and for new items in one list with old ones."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks import results
from benchmarks.cases import RANKING_CASES, RATING_CASES, Case, crc, load_case
from benchmarks.in_process import fit, lists, ratings, serve
from braid import times
from braid.arrays import Indices
from braid.model.snapshot import Snapshot

USERS = ["movielens-small", "citeulike-t", "lastfm"]
ITEMS = ["amazon-clothing", "citeulike-t"]


def new_users(name: str) -> list[str]:
    """A fifth of the users arrive after the snapshot, with their training events and trust."""
    whole = load_case(name)
    new = crc(whole.data.users) % 5 == 0
    records = whole.changes()
    before = replace(
        records,
        events=records.events[~new[records.events["user"]]],
        trust=records.trust[~new[records.trust].any(axis=1)],
        reviews=[review for review in records.reviews if not new[review.user]],
    )
    case = replace(whole, judged=new[whole.data.events["user"]])
    both = [serve(records, fit(before)), serve(records, fit(records))]
    cells = {"ndcg": ["", "", ""], "rmse": ["", "", ""]}
    if name in RANKING_CASES:
        live, retrained = (case.ranking_metrics(lists(r, case))["ndcg@20"] for r in both)
        cells["ndcg"] = [f"{live:.4f}", f"{retrained:.4f}", f"{live / retrained:.1%}"]
    if name in RATING_CASES:
        live, retrained = (case.rmse(ratings(r, case.rated_test)) for r in both)
        cells["rmse"] = [f"{live:.4f}", f"{retrained:.4f}", f"{live / retrained - 1:+.1%}"]
    return [f"`{name}`", *cells["ndcg"], *cells["rmse"]]


def new_items(name: str) -> Iterator[list[str]]:
    """A fifth of the items arrive after the snapshot; then their training events, by degrees."""
    whole, events = load_case(name), load_case(name).data.events
    late = load_case(f"{name}:cold").held_out
    new = np.unique(events["item"][late])
    arriving = np.random.default_rng(0).permutation(np.flatnonzero(late & ~whole.held_out))
    arriving = arriving[events["item"][arriving].argsort(kind="stable")]
    turn = np.arange(len(arriving)) - events["item"][arriving].searchsorted(
        events["item"][arriving]
    )
    items = list(whole.data.items)
    for key in new:
        items[key] = items[key]._replace(published=times.now())
    whole = replace(whole, data=replace(whole.data, items=items))
    snapshot = fit(Case(name, whole.data, whole.held_out | late).changes())
    fair = np.mean([np.isin(whole.relevant[user].indices, new).mean() for user in whole.users])

    def row(
        label: str, held: Case, served: Snapshot = snapshot, among: Indices | None = None
    ) -> list[str]:
        found = lists(serve(held.changes(), served), whole, among)
        # Items that the user has, but whose events have not arrived, are neither hit nor miss.
        found = [
            f[~np.isin(f, whole.seen[u].indices)] for u, f in zip(whole.users, found, strict=True)
        ]
        share = np.mean([np.isin(items[:20], new).mean() for items in found])
        ndcg = whole.ranking_metrics(found)["ndcg@20"]
        return [f"`{name}`", label, f"{ndcg:.4f}", f"{share:.0%}", f"{fair:.0%}"]

    def after(count: int) -> Case:
        held = whole.held_out | late
        held[arriving[turn < count]] = False
        return Case(name, whole.data, held)

    yield row("left out of lists", after(0), among=np.setdiff1d(whole.candidates, new))
    for count, label in ((0, "no events"), (1, "1 event"), (5, "up to 5 events")):
        yield row(label, after(count))
    yield row("all their events", whole)
    yield row("all, and retrained", whole, fit(whole.changes()))


def main(users: list[str] = USERS, items: list[str] = ITEMS) -> None:
    """Live updates against retraining, for new users and for new items among old ones."""
    results.print_table(
        ["New users", "nDCG@20 live", "Retrained", "Kept", "RMSE live", "Retrained", "Change"],
        (new_users(name) for name in users),
    )
    results.print_table(
        ["Set", "New items have", "nDCG@20", "Their share of the top 20", "Of what users chose"],
        (row for name in items for row in new_items(name)),
    )
