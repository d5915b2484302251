"""What is lost by not retraining: for new users, and for new items in one list with old ones."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks import results
from benchmarks.cases import RANKING_CASES, RATING_CASES, Case, crc, load_case, positions_in_groups
from benchmarks.in_process import fit, lists, ratings, serve
from braid import times
from braid.arrays import Indices
from braid.model.snapshot import Snapshot

NEW_USER_CASES = ["movielens-small", "citeulike-t", "lastfm"]
NEW_ITEM_CASES = ["amazon-clothing", "citeulike-t"]


def new_users(name: str) -> list[str]:
    """Return a row that compares fold-in with retraining, for the fifth of the users who are new.

    They arrive after the snapshot, with their training events and their trust.
    """
    case = load_case(name)
    is_new = crc(case.data.users) % 5 == 0
    records = case.changes()
    old_records = replace(
        records,
        events=records.events[~is_new[records.events["user"]]],
        trust=records.trust[~is_new[records.trust].any(axis=1)],
        reviews=[review for review in records.reviews if not is_new[review.user]],
    )
    live = serve(records, fit(old_records))
    retrained = serve(records, fit(records))
    case = replace(case, judged=is_new[case.data.events["user"]])

    ndcg_cells = ["", "", ""]
    if name in RANKING_CASES:
        live_ndcg = case.ranking_metrics(lists(live, case))["ndcg@20"]
        full_ndcg = case.ranking_metrics(lists(retrained, case))["ndcg@20"]
        ndcg_cells = [f"{live_ndcg:.4f}", f"{full_ndcg:.4f}", f"{live_ndcg / full_ndcg:.1%}"]

    rmse_cells = ["", "", ""]
    if name in RATING_CASES:
        live_rmse = case.rmse(ratings(live, case.rated_test))
        full_rmse = case.rmse(ratings(retrained, case.rated_test))
        rmse_cells = [f"{live_rmse:.4f}", f"{full_rmse:.4f}", f"{live_rmse / full_rmse - 1:+.1%}"]

    return [f"`{name}`", *ndcg_cells, *rmse_cells]


def new_items(name: str) -> Iterator[list[str]]:
    """Yield a row for each stage, as a fifth of the items arrive and then their training events."""
    case = load_case(name)
    event_items = case.data.events["item"]
    is_of_new_item = load_case(f"{name}:cold").held_out
    new = np.unique(event_items[is_of_new_item])
    case = _published_now(case, new)

    # Each new item's training events arrive in a random order.
    arrivals = np.random.default_rng(0).permutation(np.flatnonzero(is_of_new_item & ~case.held_out))
    arrivals = arrivals[event_items[arrivals].argsort(kind="stable")]
    arrival_numbers = positions_in_groups(event_items[arrivals])

    def after_events(count: int) -> Case:
        """Return the case in which each new item has only its first `count` training events."""
        held_out = case.held_out | is_of_new_item
        held_out[arrivals[arrival_numbers < count]] = False
        return replace(case, held_out=held_out)

    old_snapshot = fit(after_events(0).changes())
    chosen_share = np.mean(
        [np.isin(case.relevant[user].indices, new).mean() for user in case.users]
    )

    def row(label: str, known: Case, snapshot: Snapshot, among: Indices | None = None) -> list[str]:
        served = lists(serve(known.changes(), snapshot), case, among)
        # An item whose training event has not yet arrived is neither a hit nor a miss for its user.
        served = [
            items[~np.isin(items, case.seen[user].indices)]
            for user, items in zip(case.users, served, strict=True)
        ]
        listed_share = np.mean([np.isin(items[:20], new).mean() for items in served])
        ndcg = case.ranking_metrics(served)["ndcg@20"]
        return [f"`{name}`", label, f"{ndcg:.4f}", f"{listed_share:.0%}", f"{chosen_share:.0%}"]

    old_items = np.setdiff1d(case.candidates, new)
    yield row("left out of lists", after_events(0), old_snapshot, among=old_items)
    yield row("no events", after_events(0), old_snapshot)
    yield row("1 event", after_events(1), old_snapshot)
    yield row("up to 5 events", after_events(5), old_snapshot)
    yield row("all their events", case, old_snapshot)
    yield row("all, and retrained", case, fit(case.changes()))


def _published_now(case: Case, keys: Indices) -> Case:
    """Return the case in which these items have only just been published."""
    items = list(case.data.items)
    for key in keys:
        items[key] = items[key]._replace(published=times.now())
    return replace(case, data=replace(case.data, items=items))


def main(users: list[str] = NEW_USER_CASES, items: list[str] = NEW_ITEM_CASES) -> None:
    """Compare live updates with retraining, for new users and for new items among old ones."""
    results.print_table(
        ["New users", "nDCG@20 live", "Retrained", "Kept", "RMSE live", "Retrained", "Change"],
        (new_users(name) for name in users),
    )
    results.print_table(
        ["Set", "New items have", "nDCG@20", "Their share of the top 20", "Of what users chose"],
        (row for name in items for row in new_items(name)),
    )
