"""Variables and control groups."""

import pytest

from triton_graft import system


@pytest.mark.parametrize("value", ["", "0", "false", "False", "NO", "off", " no "])
def test_a_variable_that_is_off(monkeypatch, value):
    monkeypatch.setenv("SWITCH", value)
    assert not system.is_on("SWITCH")
    assert system.listed("SWITCH") == []


def test_a_variable_that_is_on(monkeypatch):
    monkeypatch.setenv("SWITCH", "a, b c")
    assert system.is_on("SWITCH")
    assert system.listed("SWITCH") == ["a", "b", "c"]


def lay_out(tmp_path, groups, files):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in {"proc/self/cgroup": groups, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")


V1 = "cpu,cpuacct/cpu.cfs_"


@pytest.mark.parametrize(
    "groups, files, quota",
    [
        ("0::/", {"cpu.max": "max 100000"}, None),
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "5000 100000"}, 1),
        ("0::/a/b", {"a/cpu.max": "300000 100000", "a/b/cpu.max": "800000 100000"}, 3),
        ("0::/a/b", {"a/c/cpu.max": "100000 100000"}, None),
        ("4:cpu,cpuacct:/pod\n3:cpuset:/", {V1 + "quota_us": "400", V1 + "period_us": "100"}, 4),
        ("4:cpu,cpuacct:/", {V1 + "quota_us": "-1", V1 + "period_us": "100"}, None),
    ],
)
def test_the_lowest_quota_counts(tmp_path, groups, files, quota):
    lay_out(tmp_path, groups, files)
    assert system.cpu_quota(tmp_path) == quota


def test_a_quota_limits_the_usable_processors(monkeypatch):
    monkeypatch.setattr(system.os, "sched_getaffinity", lambda pid: set(range(64)))
    for quota, usable in (3, 3), (None, 64), (100, 64):
        monkeypatch.setattr(system, "cpu_quota", lambda quota=quota: quota)
        assert system.usable_cpus() == usable


@pytest.mark.parametrize(
    "groups, files, free",
    [
        ("0::/", {"memory.max": "max", "memory.current": "5"}, 8192),
        ("0::/a/b", {"a/memory.max": "900", "a/memory.current": "700"}, 200),
        ("0::/", {"memory.max": "90", "memory.current": "90", "memory.stat": "inactive_file 7"}, 7),
        (
            "3:memory:/",
            {"memory/memory.limit_in_bytes": "9", "memory/memory.usage_in_bytes": "4"},
            5,
        ),
    ],
)
def test_the_least_free_memory_counts(tmp_path, groups, files, free):
    lay_out(tmp_path, groups, files)
    (tmp_path / "proc/meminfo").write_text("MemTotal: 99 kB\nMemAvailable: 8 kB\n")
    assert system.free_memory(tmp_path) == free
