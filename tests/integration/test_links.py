"""Reading and comparing link tests, and the GPU topology."""

import json
from itertools import combinations

import pytest
from link_logs import MIB, NCCL_NOTES, TOPOLOGY, nccl_log
from program import SAMPLES, ddpbench
from pytest import approx
from read_logs import conclusion_of, read_text, report_of, results_of

CASES = SAMPLES / "cases" / "links"
needs_cases = pytest.mark.skipif(not CASES.is_dir(), reason=f"the sample logs are not in {CASES}")


def gated(folder, baseline, other, status):
    (folder / "a.txt").write_text(baseline)
    (folder / "b.txt").write_text(other)
    files = folder / "a.txt", folder / "b.txt"
    return report_of(*files, "--max-slowdown", 10, command="compare", status=status)


def test_the_gate_passes_the_same_link_and_stops_a_slower_one(tmp_path):
    assert gated(tmp_path, nccl_log(20), nccl_log(20), 0)["gate"]["checked"] == 1
    report = gated(tmp_path, nccl_log(20), nccl_log(5), 3)
    (pair,) = report["comparisons"][0]["pairs"]
    ratios = {row["bytes"]: row["ratio"] for row in pair["by_size"]}
    assert (ratios[8], ratios[128 * MIB]) == approx((1, 0.25), abs=0.001)
    assert pair["ratio"]["value"] == ratios[32 * MIB]
    assert "slower than" in conclusion_of(report)
    slow_start = gated(tmp_path, nccl_log(20), nccl_log(20, latency_us=40), 3)
    assert "under 1 MiB" in slow_start["gate"]["misses"][0]


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (nccl_log(20, ranks=8), "rank count (8 against 4)"),
        (nccl_log(20, sizes=[1 << 30]), "no message size in common"),
        (nccl_log(20, wrong=3), "failed"),
    ],
    ids=["ranks", "sizes", "sums"],
)
def test_unlike_links_do_not_pass_unchecked(tmp_path, other, words):
    gate = gated(tmp_path, nccl_log(20), other, 3)["gate"]
    assert gate["checked"] == 0 and words in gate["misses"][0]


def test_loader_results_compare_by_worker_count(tmp_path):
    for name, rate in (("a", 1000), ("b", 600)):
        figures = dict.fromkeys(
            ("read_ms", "decode_ms", "augment_ms", "cpu_ms", "read_mb_per_s"), 1
        )
        warm = [{"workers": n, "images": 99, "images_per_s": n * rate} | figures for n in (1, 2)]
        study = {"warm": warm, "usable_cores": 2}
        result = read_text(tmp_path, nccl_log(20)) | {"imported": None, "collectives": None}
        changes = {"source": "measured", "label": name, "loader_study": study}
        (tmp_path / f"{name}.json").write_text(json.dumps(result | changes))
    a, b = tmp_path / "a.json", tmp_path / "b.json"
    report = report_of(a, b, "--max-slowdown", 10, command="compare", status=3)
    rows = report["comparisons"][0]["pairs"][0]["by_workers"]
    assert [(row["workers"], row["ratio"]) for row in rows] == [(1, 0.6), (2, 0.6)]
    assert report_of(b, a, "--max-slowdown", 10, command="compare")["gate"]["passed"]


def test_nccls_version_settings_and_transport_are_shown(tmp_path):
    result = read_text(tmp_path, nccl_log(20, notes=NCCL_NOTES))
    assert result["software"]["nccl"] == "2.22.3"
    assert result["collectives"]["paths"] == ["NET/IB/GDRDMA"]
    shown = ddpbench("report", tmp_path / "job.log").stdout
    for words in ("NCCL_IB_HCA=mlx5_0,mlx5_1", "NCCL_P2P_DISABLE=1 forbids", "2.22.3"):
        assert words in " ".join(shown.split())


def test_split_groups_count_one_groups_ranks(tmp_path):
    table = read_text(tmp_path, nccl_log(20, ranks=2, hosts="ab", groups=8))["collectives"]
    assert (table["ranks"], table["hosts"], table["groups"]) == (2, 2, 8)


def test_wrong_sums_fail_the_test(tmp_path):
    result = read_text(tmp_path, nccl_log(20, wrong=3))
    assert (result["status"], result["collectives"]["sums_correct"]) == ("failed", False)


def test_a_row_that_does_not_parse_is_counted(tmp_path):
    lines = nccl_log(20).splitlines(keepends=True)
    lines[10] = lines[10][:48] + "\n"
    result = read_text(tmp_path, "".join(lines))
    assert (len(result["collectives"]["rows"]), result["imported"]["unread_lines"]) == (12, 1)


def test_bare_rows_give_the_operation_and_rank_count(tmp_path):
    rows = [line for line in nccl_log(90, ranks=8, sizes=[1 << 30]).splitlines() if "#" not in line]
    table = read_text(tmp_path, rows[0] + "\n")["collectives"]
    assert (table["operation"], table["ranks"]) == ("all_reduce", 8)
    assert "No row is near" in conclusion_of(report_of(tmp_path / "job.log"))


def test_an_old_reduce_scatter_keeps_its_rows(tmp_path):
    head = "".join(nccl_log(20).splitlines(keepends=True)[:5])
    rows = "".join(
        f"{size} {size // 16} float sum {size / 1e4:.1f} 7.50 7.50 1e-07 9.0 1.00 1.00 1e-07\n"
        for size in (MIB, 32 * MIB, 4096 * MIB)
    )
    table = read_text(tmp_path, head + rows)["collectives"]
    assert (table["operation"], len(table["rows"])) == ("reduce_scatter", 3)
    assert "says nothing" in conclusion_of(report_of(tmp_path / "job.log"))


@pytest.mark.parametrize(
    ("pairs", "bad_hosts", "words"),
    [
        ({}, [], "No pair of hosts stands out"),
        ({"ac": 4, "bc": 4, "cd": 4, "ce": 4}, ["c"], "c is bad"),
        ({"ae": None, "be": 4, "ce": None, "de": None}, ["e"], "failed or reach"),
        ({"ab": 4}, [], "a with b"),
    ],
)
def test_the_host_in_all_slow_or_failed_pairs_is_named(tmp_path, pairs, bad_hosts, words):
    for hosts in map("".join, combinations("abcde", 2)):
        rate = pairs.get(hosts, 12)
        text = nccl_log(rate or 1, ranks=2, hosts=hosts)
        if rate is None:
            text = (
                text[: text.index("#  size")] + "a: Test NCCL failure common.cu:9 'system error'\n"
            )
        (tmp_path / f"{hosts}.log").write_text(text)
    report = report_of(tmp_path)
    assert report["host_pairs"]["bad_hosts"] == bad_hosts
    assert words in conclusion_of(report)


def test_a_topology_is_read_with_its_warnings(tmp_path):
    result = read_text(tmp_path, TOPOLOGY)
    (host,) = result["machine"]["hosts"]
    assert [gpu["numa_node"] for gpu in host["gpus"]] == [0, 0, 1, 1]
    assert (host["topology"][0]["links"]["GPU1"], host["topology"][0]["cpus"]) == (
        "NV2",
        "0-7,16-23",
    )
    assert "4 of the 6 GPU pairs" in result["warnings"][0]
    assert "than GPU2, GPU3" in result["warnings"][1]
    assert "mlx5_0 is near GPU0." in conclusion_of(report_of(tmp_path / "job.log"))
    with_test = read_text(tmp_path, TOPOLOGY + nccl_log(20))
    assert with_test["machine"]["hosts"][0]["topology"] == host["topology"]
    pasted = TOPOLOGY.replace("SYS\tSYS", "SYSSYS").replace("NODE\t0", "NODE0")
    assert read_text(tmp_path, pasted)["machine"]["hosts"] == [host]


@needs_cases
@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("nccl_old_reduce_scatter.txt", ["reduce_scatter on 8 ranks", "46.81 GB/s at 32 MiB"]),
        (
            "nccl_two_ranks_two_ops.txt",
            ["5.98 GB/s at 32 MiB, the size", "13.88 GB/s at 32 MiB. DDP"],
        ),
        ("nccl_large_sizes_only.txt", ["all_reduce on 8 ranks", "No row is near"]),
        ("nccl_pairs", ["node-c is bad", "3.99", "11.91"]),
        ("topo.txt", ["1 NV4 pair and 2 SYS pairs", "NIC0 is near GPU0 and GPU1", "GPU2 is alone"]),
        ("../../logs/topo_8gpu_pcie_spaces.txt", ["8 PHB pairs, 4 PIX pairs and 16 SYS pairs"]),
        ("../../logs/topo_8gpu_nvswitch_tabs.txt", ["28 NV18 pairs"]),
    ],
)
def test_a_sample_gives_its_known_values(name, words):
    conclusion = conclusion_of(report_of(CASES / name))
    assert [each for each in words if each not in conclusion] == []


@needs_cases
def test_two_samples_differ_in_speed_version_and_settings():
    files = CASES / "nccl_env_a.txt", CASES / "nccl_env_b.txt"
    (pair,) = report_of(*files, command="compare")["comparisons"][0]["pairs"]
    assert pair["ratio"]["value"] == approx(3.98, abs=0.005)
    differing = {each["what"] for each in pair["differences"]}
    assert differing == {"nccl version", "NCCL_P2P_DISABLE setting", "NCCL_BUFFSIZE setting"}
    assert [each["collectives"]["network"] for each in results_of(*files)] == ["Socket", "Socket"]
