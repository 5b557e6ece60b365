"""`fleet`, on results with planted faults."""

import csv
import json
import os

import pytest
from fake_fleets import fleet, host_of, host_result, save
from fake_results import ddpbench
from program import READER, SAMPLES, execute


def text_of(*words, status):
    return " ".join(ddpbench("fleet", *words, status=status).stdout.split())


def json_of(*words, status):
    return json.loads(ddpbench("fleet", *words, "--format", "json", status=status).stdout)


def test_a_healthy_fleet_passes(tmp_path):
    assert text_of(save(tmp_path, fleet(5)), status=0).startswith("All 5 hosts pass.")
    assert ddpbench("fleet", tmp_path, "--format", "hosts").stdout == ""


def test_slow_odd_and_missing_hosts_are_named_in_every_view(tmp_path):
    hosts = fleet(8) | {"node07": host_result("node07", 0.88)}
    for rank in hosts["node07"]["ranks"]:
        rank["telemetry"]["sm_clock_mhz"]["mean"] = 1700
        rank["telemetry"]["temperature_c"]["max"] = 84
    host_of(hosts["node02"])["gpus"][5]["pcie_width"] = 8
    host_of(hosts["node03"])["name"] = "NODE03.example.org"
    words = [save(tmp_path, hosts), "--expect", "node[01-09]"]
    text = text_of(*words, status=3)
    assert text.startswith("6 of 9 hosts pass. 2 are bad and 1 is missing.")
    assert "node07 is 12% slow, at 1,700 MHz and 84 C" in text
    assert "node02 has PCIe x8 instead of x16." in text and "node09 has no result." in text
    assert text_of(*words, "--format", "hosts", status=3) == "node02,node07,node09"
    report = json_of(*words, status=3)
    assert (report["bad_hosts"], report["missing_hosts"]) == (["node02", "node07"], ["node09"])
    table = ddpbench("fleet", *words, "--format", "csv", status=3).stdout.splitlines()
    bad = {(row["host"], row["check"]) for row in csv.DictReader(table) if row["bad"] == "true"}
    assert bad == {("node07", check) for check in ("rate", "slowest_gpu", "clock", "temperature")}
    assert "node" not in text_of(tmp_path, "--anonymize", "--verbose", status=3)


def test_each_kind_of_fault_is_found(tmp_path):
    hosts = fleet(12) | {"node01": host_result("node01", gpus=7)}
    host_of(hosts["node02"])["ram_mib"] *= 31 / 32
    host_of(hosts["node03"])["driver"] = "535.1"
    host_of(hosts["node04"])["gpus"][1]["power_limit_w"] = 500
    host_of(hosts["node05"])["gpus"][1]["uncorrected_ecc_errors"] = 3
    hosts["node06"]["ranks"][3]["ledger_ms"]["backward"] += 3
    hosts["node07"] |= {"status": "failed", "error": "Xid 79", "summary": None}
    hosts["node08"]["summary"]["replicas_agree"] = False
    host_of(hosts["node09"])["ram_mib"] -= 600
    host_of(hosts["node10"])["gpus"][0]["uncorrected_ecc_errors"] = 0
    reasons = [host["reason"] for host in json_of(save(tmp_path, hosts), status=3)["hosts"]]
    assert reasons == [
        "has 7 GPUs instead of 8",
        "has 122 GiB of RAM instead of 126 GiB",
        "has driver 535.1 instead of 580.178.04",
        "has a power limit of 500 W instead of 700 W",
        "has a GPU with 3 uncorrected ECC errors",
        "has a slow GPU: cuda:3 takes 10% longer",
        "did not finish a run (Xid 79)",
        "computed wrong sums in an all-reduce",
        *[None] * 4,
    ]


def test_the_inventory_asks_nvml_for_uncorrected_ecc_errors(tmp_path):
    (tmp_path / "nvml.c").write_text(
        """int nvmlInit_v2(void) { return 0; }
        int nvmlDeviceGetCount_v2(unsigned* count) { return !(*count = 1); }
        int nvmlDeviceGetHandleByIndex_v2(unsigned index, void** gpu) { return !(*gpu = gpu); }
        int nvmlDeviceGetTotalEccErrors(void* gpu, int uncorrected, int lifetime, long* count) {
          return !(*count = uncorrected && !lifetime ? 3 : 99);
        }"""
    )
    built = execute("cc", "-shared", "-fPIC", "nvml.c", "-o", "libnvidia-ml.so.1", cwd=tmp_path)
    assert built.returncode == 0, built.stderr
    env = os.environ | {"LD_LIBRARY_PATH": str(tmp_path)}
    execute(READER, "watch", "--out", tmp_path / "out", "--", "sleep", "0.5", env=env)
    (inventory,) = (tmp_path / "out/hosts").glob("*.json")
    assert json.loads(inventory.read_text())["gpus"][0]["uncorrected_ecc_errors"] == 3


@pytest.mark.parametrize(
    "speeds, undecided",
    [([0.88] * 6 + [1] * 3, 6), ([0.92, 0.95, 0.98, 1, 1.02, 1.05, 1.08], 7)],
    ids=["most are slow", "all differ"],
)
def test_no_host_passes_against_a_median_that_proves_nothing(tmp_path, speeds, undecided):
    hosts = {f"n{i}": host_result(f"n{i}", speed) for i, speed in enumerate(speeds)}
    assert len(json_of(save(tmp_path, hosts), status=4)["undecided_hosts"]) == undecided


def test_the_hosts_that_kept_their_links_are_not_the_bad_ones(tmp_path):
    hosts = fleet(5)
    for name, width in {"node01": 8, "node02": 8, "node03": 8, "node04": 4}.items():
        host_of(hosts[name])["gpus"][0]["pcie_width"] = width
    report = json_of(save(tmp_path, hosts), status=3)
    assert [host["status"] for host in report["hosts"]] == [*["undecided"] * 3, "bad", "pass"]
    assert report["hosts"][0]["reason"] == "has PCIe x8 like most hosts, but some have x16"


def test_good_runs_do_not_hide_a_very_slow_one(tmp_path):
    hosts = fleet(4) | {"again": host_result("node02"), "latest": host_result("node02", 0.8)}
    text = text_of(save(tmp_path, hosts), "--verbose", status=4)
    assert "node02 was 20% slow in 1 of its 3 runs" in text and "no loader" in text


def test_a_host_that_ran_another_test_does_not_pass(tmp_path):
    hosts = fleet(4)
    hosts["node02"]["config"]["batch_size"] = 64
    assert "node02 did not run the same test" in text_of(save(tmp_path, hosts), status=4)


def test_gpu_models_are_judged_apart_and_a_given_limit_counts(tmp_path):
    hosts = fleet(3) | {f"old{i}": host_result(f"old{i}", 0.3 if i else 0.28) for i in range(4)}
    for i in range(4):
        for gpu in host_of(hosts[f"old{i}"])["gpus"]:
            gpu["name"] = "NVIDIA A40"
    assert json_of(save(tmp_path, hosts), status=3)["bad_hosts"] == ["old0"]
    ddpbench("fleet", tmp_path, "--max-slowdown", "10%")


def test_hardware_tests_show_a_slow_gpu_and_slow_memory(tmp_path):
    hosts = fleet(5)
    for name, result in hosts.items():
        devices = [
            {"rank": rank, "matrix_tflops": {"fp16": 700}, "memory_gb_per_s": 3000}
            for rank in range(8)
        ]
        rates = {"devices": devices, "hosts": [], "seconds": 9}
        hosts[name] = result | {"rates": rates, "summary": None, "config": {"world_size": 8}}
    hosts["node02"]["rates"]["devices"][3]["matrix_tflops"]["fp16"] = 500
    hosts["node04"]["rates"]["devices"][6]["memory_gb_per_s"] = 2500
    text = text_of(save(tmp_path, hosts), status=3)
    assert text.startswith("3 of 5 hosts pass.")
    assert "node02 has a slow GPU: cuda:3 reaches 500 TFLOP/s (median: 700)" in text
    assert "node04 has slow GPU memory: cuda:6 reaches 2,500 GB/s" in text


def test_labels_name_hosts_that_share_one_name(tmp_path):
    hosts = {name: host_result("vm", label=name) for name in "abc"}
    save(tmp_path, hosts | {"d": host_result("vm", 0.9, label="d")})
    assert json_of(tmp_path, status=3)["bad_hosts"] == ["d"]


def test_many_faults_fit_on_a_screen_and_hide_no_other_kind(tmp_path):
    hosts = fleet(24) | {f"slow{i}": host_result(f"slow{i}", 0.8 + i / 100) for i in range(10)}
    host_of(hosts["node05"])["driver"] = "535.1"
    words = [save(tmp_path, hosts), "--expect", "gone[1-500]"]
    text = ddpbench("fleet", *words, status=3).stdout
    assert len(text.splitlines()) < 12 and "slow0 is 20% slow" in text and "node05 has" in text
    assert "slow9 is 11% slow" in text_of(*words, "--verbose", status=3)


@pytest.mark.parametrize(
    "count, words",
    [(7, "node07 has driver g instead"), (8, "2 more hosts are bad: node07 and node08.")],
)
def test_the_last_bad_hosts_are_named_too(tmp_path, count, words):
    hosts = fleet(12)
    for number, driver in enumerate("abcdefgh"[:count], 1):
        host_of(hosts[f"node0{number}"])["driver"] = driver
    assert words in text_of(save(tmp_path, hosts), status=3)


def test_a_host_with_a_damaged_result_or_none_is_named_and_hides_no_other(tmp_path):
    save(tmp_path, fleet(5))
    (tmp_path / "node02/result.json").rename(tmp_path / "node02/steps.csv")
    assert text_of(tmp_path, status=4).startswith("4 hosts pass, but the input is incomplete.")
    (tmp_path / "node01/result.json").write_text("{")
    assert "node01/result.json: damaged" in ddpbench("report", tmp_path, status=2).stderr
    text = text_of(tmp_path, status=2)
    assert text.startswith("3 hosts pass, but the input is incomplete.")
    assert "node01/result.json: damaged" in text and "node02: holds no result.json" in text


def test_too_few_hosts_and_a_bad_list_are_refused(tmp_path):
    assert "3 hosts or more" in ddpbench("fleet", save(tmp_path, fleet(2)), status=2).stderr
    assert "a [ has no ]" in ddpbench("fleet", tmp_path, "--expect", "n[1", status=2).stderr


def test_real_pairs_give_node_c():
    if not (pairs := SAMPLES / "cases/links/nccl_pairs").exists():
        pytest.skip("the sample logs are absent")
    assert text_of(pairs, "--format", "hosts", status=3) == "node-c"
