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

USERS_CHECKED = 200


def _exactness(recommender: Recommender, users: list[int]) -> float:
    """The share of the top 10 that scoring every unseen item would also give."""
    everything = np.arange(recommender.state.item_count, dtype=np.int32)
    found = []
    for user in users:
        scores = np.concatenate(
            [recommender.estimates(user, part)[0] for part in np.array_split(everything, 20)]
        )
        scores[recommender.state.events_of_user(user)["item"]] = -np.inf
        found.append(scores[recommender.ranked(user, 10)[0]] >= np.partition(scores, -10)[-10])
    return float(np.mean(found))


def _rows(size: Size, seconds: int) -> Iterator[Row]:
    label = f"{size.items:,} simulated items"
    with new_site() as site:
        site.import_simulated(size)
        yield Row(f"First training, {label}, {size.events:,} events", str(site.run("train")))
        with Store(site.url, site.folder / "cache") as store:
            records, [active] = store.changes(), store.snapshots.all()
            snapshot = snapshot_format.read(store.snapshots.download(active))
        keys = np.unique(records.events["user"]).tolist()
        exact = _exactness(serve(records, snapshot), keys[:: len(keys) // USERS_CHECKED])
        yield Row(f"Share of the exact top 10, {label}", f"{exact:.1%}")
        pairs = records.events["user"], records.events["item"]
        seen = sparse.csr_matrix(
            (records.events["weight"], pairs), (len(records.users), size.items)
        )
        users = {key: str(records.users[key]) for key in keys}
        del records, snapshot
        with site.serve("--no-trainer") as server, serve_implicit(site.folder, seen) as peer:
            yield from against_implicit(label, server, peer, users, seconds)


def main(items: int = 1_000_000, seconds: int = 3) -> None:
    """Lists over HTTP from a million simulated items, against implicit."""
    results.report("million", _rows(Size(2 * items, items // 10, items), seconds))
