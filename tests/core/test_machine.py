import pytest

from tfnb.core import limits, machine

V1, V2 = "sys/fs/cgroup/memory", "sys/fs/cgroup"


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/\n", {f"{V2}/memory.max": "2000\n"}, [2000]),
        ("0::/\n", {f"{V2}/memory.max": "max\n"}, []),
        ("0::/a/b\n", {f"{V2}/a/b/memory.max": "max", f"{V2}/a/memory.max": "7"}, [7]),
        ("5:cpu:/a\n4:memory:/docker/a\n", {f"{V1}/memory.limit_in_bytes": "900\n"}, [900]),
        ("4:cpu,memory:/a\n", {f"{V1}/a/memory.limit_in_bytes": "8"}, [8]),
        (None, {}, []),
    ],
)
def test_a_containers_limit(tmp_path, groups, files, expected):
    for name, text in {**files, **({"proc/self/cgroup": groups} if groups else {})}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(machine.container_limits(tmp_path)) == expected


def test_defaults_follow_jupyterhubs_limit(monkeypatch):
    monkeypatch.setenv("MEM_LIMIT", str(2 << 30))
    assert (limits.RUN_BYTES.value, limits.TENSOR_BYTES.value) == (872_415_232, 581_610_154)
    monkeypatch.setenv("TFNB_MAX_RUN_BYTES", str(5 << 30))
    assert limits.RUN_BYTES.value == 5 << 30


@pytest.mark.parametrize("text", ["", "0", "lots"])
def test_a_hub_limit_that_is_no_size_is_no_limit(monkeypatch, text):
    monkeypatch.delenv("MEM_LIMIT", raising=False)
    unlimited = machine.memory_bytes()
    monkeypatch.setenv("MEM_LIMIT", text)
    assert machine.memory_bytes() == unlimited > 1 << 28
