import os

import pytest

from braid.cores import usable_cores

V1 = "5:memory:/other\n4:cpu,cpuacct:{}\n0::/"


def v1_quota(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": f"{quota}\n", f"{folder}/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/", {"cpu.max": "250000 100000\n"}, 3),
        ("0::/", {"cpu.max": "max 100000\n"}, 16),
        ("0::/", {"cpu.max": "6400000 100000\n"}, 16),
        ("0::/a.slice/braid.service", {"a.slice/braid.service/cpu.max": "50000 100000\n"}, 1),
        (
            "0::/a.slice/braid.service",
            {"a.slice/braid.service/cpu.max": "800000 100000", "a.slice/cpu.max": "200000 100000"},
            2,
        ),
        (V1.format("/docker/3f2a"), v1_quota("cpu", 400_000), 4),
        (V1.format("/braid.service"), v1_quota("cpu/braid.service", 200_000), 2),
        (V1.format("/"), v1_quota("cpu", -1), 16),
        (None, {}, 16),
    ],
    ids=[
        "container",
        "no quota",
        "quota above the affinity",
        "systemd unit",
        "systemd slice",
        "v1 container",
        "v1 systemd unit",
        "v1 without a quota",
        "no cgroups",
    ],
)
def test_the_tightest_limit_counts(tmp_path, monkeypatch, membership, files, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)
    contents = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    if membership:
        contents["proc/self/cgroup"] = membership
    for name, text in contents.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)

    assert usable_cores(tmp_path) == cores
