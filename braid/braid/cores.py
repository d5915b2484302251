"""How many cores this process can keep busy."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath


def usable_cores(root: Path = Path("/")) -> int:
    """Return the number of cores that the CPU affinity and every CPU quota allow.

    A container's or a systemd unit's quota does not show in its affinity. It is read from the
    cgroup files under `root`.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([cores or 1, *_quotas(root)])


def _quotas(root: Path) -> Iterator[int]:
    """Yield the quota, in cores, of each of this process's cgroups and their ancestors."""
    try:
        memberships = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:
        return

    mount = root / "sys/fs/cgroup"
    for membership in memberships:
        _, controllers, path = membership.split(":", 2)
        if not controllers:  # cgroup v2
            files = ["cpu.max"]
        elif "cpu" in controllers.split(","):  # cgroup v1
            files = ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue

        # A container may see its own cgroup as the top folder, and so none of the others.
        cgroup = PurePosixPath(path.lstrip("/"))
        for ancestor in (cgroup, *cgroup.parents):
            folder = mount / ("cpu" if controllers else "") / ancestor
            with suppress(OSError):
                quota, period = " ".join((folder / file).read_text() for file in files).split()
                if quota not in ("max", "-1"):
                    yield math.ceil(int(quota) / int(period))
