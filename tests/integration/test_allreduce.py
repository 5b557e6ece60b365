"""`allreduce` on CPU ranks."""

import os
import socket

import pytest
from program import (
    PROGRAM,
    QUICK,
    ddpbench,
    error_lines,
    execute,
    flags,
    read_result,
    run,
    start,
)
from slow_link import slow_link

pytestmark = pytest.mark.quiet

CPU = {"device": "cpu", "share_gpu": False}
SMALL = CPU | {"workload": "timed"}


def allreduce(out, settings, *words, ranks):
    done = ddpbench("allreduce", "--out", out, *flags(settings), *words, ranks=ranks)
    assert done.returncode == 0, done.stderr
    return read_result(out), done.stdout


def test_sizes_and_pairs_on_three_ranks(tmp_path):
    result, text = allreduce(tmp_path, SMALL, "--pairs", ranks=3)
    sweep = result["collectives"]
    assert (result["status"], result["caveats"], result["summary"]) == ("complete", ["cpu"], None)
    assert (sweep["ranks"], sweep["transport"], sweep["sums_correct"]) == (3, "mpi", True)
    assert [row["bytes"] for row in sweep["rows"]][:10] == [4**n for n in range(1, 11)]
    for row in sweep["rows"]:
        assert row["algorithm_gb_per_s"] == pytest.approx(row["bytes"] / row["time_us"] / 1000)
        assert row["bus_gb_per_s"] == pytest.approx(row["algorithm_gb_per_s"] * 4 / 3)
        assert row["iterations"] >= 2
    assert sweep["sync_bn_all_gather"]["bytes"] == 3 * (2 * 3 + 1) * 4
    assert [pair["ranks"] for pair in sweep["pairs"]] == [[0, 1], [0, 2], [1, 2]]
    assert sweep["host_to_device"] == []
    assert "Ran on CPUs" in text and "between pairs" in text


@pytest.mark.parametrize(
    "model",
    [
        {"workload": "resnet50"},
        {"workload": "resnet18", "bucket_mib": 5, "grad_compression": "fp16"},
        {"workload": "timed", "timed_gradient_mib": 3, "precision": "fp64"},
    ],
    ids=lambda model: model["workload"],
)
def test_the_buckets_are_those_that_ddp_sends(tmp_path, model):
    settings = QUICK | CPU | model | {"force_collectives": True, "image_size": 32, "steps": 1}
    sent = run(tmp_path / "run", settings)["allreduce"]["buckets"]
    timed = allreduce(tmp_path / "link", settings, ranks=1)[0]["collectives"]["buckets"]
    assert len(sent) > 1
    assert [row["bytes"] for row in timed] == [bucket["bytes"] for bucket in sent]


@pytest.mark.long
def test_pairs_without_mpi(tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    job = {"WORLD_SIZE": "3", "LOCAL_WORLD_SIZE": "3", "MASTER_ADDR": "127.0.0.1"}
    ranks = [
        start(
            *(PROGRAM, "allreduce", "--pairs", "--out", tmp_path, *flags(SMALL)),
            env=os.environ | job | {"MASTER_PORT": str(port), "RANK": rank, "LOCAL_RANK": rank},
        )
        for rank in "012"
    ]
    errors = [rank.communicate(timeout=120)[1] for rank in ranks]
    assert [rank.returncode for rank in ranks] == [0, 0, 0], errors
    result = read_result(tmp_path)
    assert "test_transport" in result["caveats"] and len(result["collectives"]["pairs"]) == 3


@pytest.mark.parametrize(
    ("words", "reason"), [((), "--np 2"), (("--pairs", "--force-collectives"), "--pairs takes")]
)
def test_one_cpu_rank_is_refused_and_leaves_no_folder(tmp_path, words, reason):
    done = ddpbench("allreduce", "--out", tmp_path / "out", *flags(SMALL), *words)
    assert done.returncode == 2 and reason in error_lines(done.stderr)[0]
    assert not (tmp_path / "out").exists()


@pytest.mark.long
def test_pairs_expose_the_host_with_a_bad_link(tmp_path):
    with slow_link(hosts=3, delay_ms=2, mb_per_s=8, bad_host=1) as link:
        words = ("allreduce", "--pairs", "--out", tmp_path, *flags(CPU))
        done = execute(*link.mpirun(), PROGRAM, *words)
    assert done.returncode == 0, done.stderr
    result = read_result(tmp_path)
    rates = [pair["bus_gb_per_s"] for pair in result["collectives"]["pairs"]]
    assert rates == pytest.approx([0.002, 0.008, 0.002], rel=0.4)
    assert "Rank 1 is in all of them" in " ".join(done.stdout.split())
    assert any("buckets were left out" in warning for warning in result["warnings"])
