"""Lists from a simulated catalogue of a million items."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from benchmarks import results
from benchmarks.in_process import serve
from benchmarks.peers.serving import serve_implicit
from benchmarks.results import Row
from benchmarks.serving import against_implicit
from benchmarks.simulated import Size
from benchmarks.site import new_site
from braid.lists.recommender import Recommender
from braid.model import format as snapshot_format
from braid.store import Store

USERS_CHECKED = 1_000
LENGTH = 10
_ITEMS_PER_BATCH = 2_000


def _recall_of_exact_top(recommender: Recommender, users: list[int]) -> float:
    """Return the share of the users' top 10 that scoring every unseen item would also give."""
    all_items = np.arange(recommender.state.item_count, dtype=np.int32)
    batches = np.array_split(all_items, len(all_items) // _ITEMS_PER_BATCH + 1)
    hits = []
    for user in users:
        scores = np.concatenate([recommender.estimates(user, batch)[0] for batch in batches])
        scores[recommender.state.events_of_user(user)["item"]] = -np.inf
        threshold = np.partition(scores, -LENGTH)[-LENGTH]
        listed = recommender.ranked(user, LENGTH)[0]
        hits.append(scores[listed] >= threshold)
    return float(np.mean(hits))


def _rows(size: Size, seconds: int) -> Iterator[Row]:
    label = f"{size.items:,} simulated items"
    with new_site() as site:
        site.import_simulated(size)
        yield Row(f"First training, {label}, {size.events:,} events", str(site.run("train")))

        with Store(site.url, site.folder / "cache") as store:
            records = store.changes()
            [active] = store.snapshots.all()
            snapshot = snapshot_format.read(store.snapshots.download(active))
        users = np.unique(records.events["user"]).tolist()
        sample = users[:: max(len(users) // USERS_CHECKED, 1)][:USERS_CHECKED]
        recall = _recall_of_exact_top(serve(records, snapshot), sample)
        yield Row(f"Share of the exact top {LENGTH}, {label}", f"{recall:.1%}")

        coordinates = (records.events["user"], records.events["item"])
        shape = (len(records.users), size.items)
        seen = sparse.csr_matrix((records.events["weight"], coordinates), shape)
        user_ids = {user: str(records.users[user]) for user in users}
        del records, snapshot  # The servers need the memory.

        with site.serve("--no-trainer") as server, serve_implicit(site.folder, seen) as peer_url:
            yield from against_implicit(label, server, peer_url, user_ids, seconds)


def main(items: int = 1_000_000, seconds: int = 3) -> None:
    """Measure lists over HTTP from a million simulated items, against implicit."""
    size = Size(events=2 * items, users=items // 10, items=items)
    results.report("million", _rows(size, seconds))
