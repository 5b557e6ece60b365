"""`ddpbench sweep` and `ddpbench machine` on real ranks."""

import json
import os

import pytest
from hosts import wait_until
from program import (
    PROGRAM,
    QUICK,
    REPO,
    ddpbench,
    execute,
    flags,
    mpirun,
    other_build,
    read_sweep,
    start,
    sweep,
    write_config,
)


def test_every_combination_runs_in_interleaved_order(tmp_path):
    axes = {"world_size": [1, 2, 3, 8], "sync_bn": [False, True]}
    results = sweep(tmp_path, QUICK | {"repeats": 2}, axes, ranks=3)
    cases = [(1, False), (2, False), (2, True), (3, False), (3, True)]
    ran = [(len(r["ranks"]), r["config"]["sync_bn"], r["repeat"]) for r in results]
    assert ran == [(*case, repeat) for repeat in (1, 2) for case in cases]
    assert {r["status"] for r in results} == {"complete"} and len(
        {r["label"] for r in results}
    ) == 1
    # A case inherits no weights or optimizer state: its repeat computes the same numbers.
    assert [r["summary"]["loss"] for r in results[:5]] == [
        r["summary"]["loss"] for r in results[5:]
    ]
    skipped = json.loads((tmp_path / "out" / "sweep.json").read_text())["skipped"]
    assert [case["case"] for case in skipped] == [
        "world_size=1,sync_bn=true",
        "world_size=8,sync_bn=false",
        "world_size=8,sync_bn=true",
    ]
    assert "SyncBatchNorm does not apply" in ddpbench("report", tmp_path / "out").stdout


def test_strong_scaling_divides_the_global_batch(tmp_path):
    settings = {key: value for key, value in QUICK.items() if key != "batch_size"}
    results = sweep(tmp_path, settings | {"global_batch": 12}, {"world_size": [1, 2]}, ranks=2)
    batches = [(r["summary"]["batch_size"], r["summary"]["global_batch"]) for r in results]
    assert batches == [(12, 12), (6, 12)]


def test_one_rank_out_of_memory_costs_only_that_case(tmp_path):
    settings = QUICK | {"image_size": 224, "sweep": {"batch_size": [2000, "max", 4]}}
    config = write_config(tmp_path / "c.yaml", settings)
    # The large batch is 1.2 GB, which rank 1 alone may not have.
    wrapper = 'if [ "$OMPI_COMM_WORLD_RANK" = 1 ]; then ulimit -d 1200000; fi; exec "$@"'
    command = [PROGRAM, "sweep", config, "--out", tmp_path / "out", *flags({})]
    done = execute(*mpirun(2), "sh", "-c", wrapper, "sh", *command)
    assert done.returncode == 0, done.stderr
    large, largest, small = read_sweep(tmp_path / "out")
    assert large["status"] == "out_of_memory"
    assert large["error"].startswith("rank 1: ") and "batch size 2000" in large["error"]
    assert (largest["status"], small["status"]) == ("unsupported", "complete")


@pytest.mark.quiet
@pytest.mark.long
def test_a_killed_sweep_resumes_to_the_full_set(tmp_path):
    settings = QUICK | {"steps": 100, "sweep": {"batch_size": [2, 3, 4, 5]}}
    out = tmp_path / "out"
    command = ["sweep", write_config(tmp_path / "c.yaml", settings), "--out", out, *flags({})]
    process = start(*mpirun(2), PROGRAM, *command, start_new_session=True)
    wait_until(lambda: list(out.glob("0003-*/result.json")), "run 3", seconds=60, every_s=0.02)
    execute("pkill", "-KILL", "--session", process.pid)
    process.communicate()
    finished = {file: file.read_bytes() for file in out.glob("000[12]-*/*")}
    assert not list(out.glob("0004-*"))

    again = ddpbench(*command, ranks=2)
    assert again.returncode == 2 and "--resume" in again.stderr
    changed = ddpbench(*command, "--resume", "--lr", 0.5, ranks=2)
    assert changed.returncode == 2 and "lr was 0.01 and is now 0.5" in changed.stderr
    assert ddpbench(*command, "--resume", ranks=2).returncode == 0
    assert [(r["status"], r["summary"]["steps"]) for r in read_sweep(out)] == [
        ("complete", 100)
    ] * 4
    assert ddpbench(*command, "--resume", "--repeats", 2, ranks=2).returncode == 0
    assert [r["repeat"] for r in read_sweep(out)] == [1] * 4 + [2] * 4
    assert finished == {file: file.read_bytes() for file in out.glob("000[12]-*/*")}


def test_a_resumed_sweep_keeps_its_label(tmp_path):
    command = ["sweep", "--out", tmp_path, "--resume", *flags(QUICK), "--repeats"]
    assert ddpbench(*command, 1, "--label", "first").returncode == 0
    other = ddpbench(*command, 2, "--label", "second")
    assert other.returncode == 2 and "label was 'first' and is now 'second'" in other.stderr
    assert ddpbench(*command, 2).returncode == 0
    assert [result["label"] for result in read_sweep(tmp_path)] == ["first"] * 2


@pytest.mark.long
def test_a_default_label_does_not_follow_a_sweep_to_another_host(tmp_path):
    command = ["sweep", "--out", tmp_path, "--resume", *flags(QUICK), "--repeats"]
    assert ddpbench(*command, 1).returncode == 0
    earlier = json.loads((file := tmp_path / "0001-r1/result.json").read_text())
    here = earlier["label"]
    earlier["label"], earlier["ranks"][0]["host"] = "CPU on elsewhere", "elsewhere"
    file.write_text(json.dumps(earlier))
    assert "were on elsewhere" in ddpbench(*command, 2).stderr
    assert read_sweep(tmp_path)[1]["label"] == here


def test_runs_from_other_software_are_named_and_a_damaged_one_hides_no_other(tmp_path):
    out = tmp_path / "out"
    command = ["sweep", "--out", out, "--resume", *flags(QUICK), "--repeats"]
    assert ddpbench(*command, 1).returncode == 0
    older = json.loads((file := out / "0001-r1/result.json").read_text())
    older["software"]["libtorch"] = "1.2.3"
    file.write_text(json.dumps(older))
    assert "used other software" in ddpbench(*command, 3).stderr
    (out / "0003-r3/result.json").write_text("{")
    report = json.loads(ddpbench("report", out, "--format", "json").stdout)
    names = [case["case"] for case in report["machines"][0]["cases"]]
    assert len(names) == 2 and names[0] == "timed, libtorch 1.2.3"
    assert "0003-r3/result.json" in report["notes"][0]
    assert "1.2.3 and 2." in ddpbench("report", out).stdout


def test_runs_of_two_builds_of_one_version_are_not_pooled(tmp_path):
    out = tmp_path / "out"
    command = ["sweep", "--out", out, "--resume", *flags(QUICK), "--repeats"]
    assert execute(other_build(tmp_path), *command, 1).returncode == 0
    assert "used other software" in ddpbench(*command, 2).stderr
    report = json.loads(ddpbench("report", out, "--format", "json").stdout)
    assert len(report["machines"][0]["cases"]) == 2


def test_a_stopped_sweep_prints_what_it_has(tmp_path):
    out = tmp_path / "out"
    process = start(PROGRAM, "sweep", "--out", out, "--repeats", 1000, *flags(QUICK))
    wait_until(lambda: (out / "0003-r3").exists(), "two runs")
    process.terminate()
    assert "images/s" in process.communicate()[0] and process.returncode == 143


def test_a_finished_sweep_gains_an_extra_case_and_then_repeats(tmp_path):
    settings = QUICK | {"device": "cpu", "repeats": 2, "sweep": {"batch_size": [2, 3]}}
    config, out = write_config(tmp_path / "c.yaml", settings), tmp_path / "out"

    def resume(*words):
        done = ddpbench("sweep", config, "--out", out, "--resume", *words)
        assert done.returncode == 0, done.stderr
        return {file: file.read_bytes() for file in out.glob("*/result.json")}

    before = resume()
    write_config(config, settings | {"extra_cases": [{"engine": "tuned", "batch_size": 5}]})
    with_extra = resume()
    assert before.items() < with_extra.items() < resume("--repeats", 3).items()
    assert [(r["case"], r["status"]) for r in read_sweep(out)] == [
        ("batch_size=2", "complete"),
        ("batch_size=3", "complete"),
        ("batch_size=5,engine=tuned", "unsupported"),
    ] * 3
    assert (out / "0006-batch_size=3-r3").is_dir()
    assert (out / "extra-0003-batch_size=5,engine=tuned-r3").is_dir()


@pytest.mark.parametrize(
    ("name", "ranks", "cases"),
    [
        ("quick", 1, 2),
        ("compare-machines", 1, 9),
        ("compare-machines", 8, 17),
        ("model-families", 8, 3),
        ("scaling", 8, 4),
        ("syncbn", 8, 6),
    ],
)
def test_the_shipped_configs_list_their_cases(tmp_path, name, ranks, cases):
    config = REPO / "configs" / f"{name}.yaml"
    done = ddpbench("sweep", config, "--dry-run", "--np", ranks, cwd=tmp_path)
    assert done.returncode == 0 and done.stdout.startswith(f"{cases} case(s)")
    assert os.listdir(tmp_path) == []


def test_a_flag_that_undoes_an_extra_case_drops_it():
    config = REPO / "configs" / "compare-machines.yaml"
    assert ddpbench("sweep", config, "--dry-run", "--engine", "stock").stdout.startswith("8 case")


def test_the_inventory_holds_nccl_settings_and_no_other_variable(tmp_path):
    env = os.environ | {"NCCL_DEBUG": "WARN", "MY_TOKEN": "not-for-results"}
    done = ddpbench("machine", "--format", "json", "--data", tmp_path, ranks=2, env=env)
    inventory = json.loads(done.stdout)
    (host,) = inventory["machine"]["hosts"]
    assert host["nccl_settings"]["NCCL_DEBUG"] == "WARN" and "not-for-results" not in done.stdout
    assert [rank["rank"] for rank in host["ranks"]] == [0, 1] and host["data_storage"][
        "file_system"
    ]
    assert (
        inventory["software"]["libtorch"].startswith("2.") and "MPI" in inventory["software"]["mpi"]
    )
