"""`predict`: its command line, and its error against real runs over a slow link."""

import csv
import io
import json

import pytest
from program import PROGRAM, QUICK, TIMED, ddpbench, error_lines, execute, flags, read_result, run
from slow_link import slow_link

CPU = {"device": "cpu", "share_gpu": False}
GIVEN = ("--latency-us", 5, "--bandwidth-gb-per-s", 10)
NCCL_LOG = """# Collective test starting: all_reduce_perf
# Using devices
#  Rank  0 Group  0 Pid 10 on box device  0 [0x01] Some GPU
#  Rank  1 Group  0 Pid 11 on box device  1 [0x02] Some GPU
#       size  count  type  redop  root    time  algbw  busbw #wrong    time  algbw  busbw #wrong
#        (B) (elements)                   (us) (GB/s) (GB/s)           (us) (GB/s) (GB/s)
           8       2 float  sum     -1   20.00   0.00   0.00      0   20.00   0.00   0.00      0
    10000000 2500000 float  sum     -1  1020.0   9.80   9.80      0  1020.0   9.80   9.80      0
"""


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("alone")
    run(folder, QUICK | CPU)
    return folder


def predict(*words):
    done = ddpbench("predict", *words, "--format", "json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_the_result_is_marked_and_has_no_measured_figures(alone):
    result = predict(alone, *GIVEN)
    assert result["source"] == "predicted" and result["summary"] is None
    assert {"predicted", "cpu", "timed_workload"} <= set(result["caveats"])
    rows = result["prediction"]["rows"]
    assert [row["ranks"] for row in rows] == [2**n for n in range(1, 11)]
    for row in rows:
        low, high = row["images_per_s_range"]
        assert low < row["images_per_s"] < high
    assert any("--force-collectives" in text for text in result["prediction"]["assumptions"])


@pytest.mark.parametrize("name", ["out.txt", "out.md", "out.html", "out.csv"])
def test_every_format_says_predicted(alone, tmp_path, name):
    done = ddpbench("predict", alone, *GIVEN, "--ranks", "8, 3", "--out", tmp_path / name)
    assert (done.returncode, done.stdout) == (0, "")
    text = (tmp_path / name).read_text()
    if name.endswith("csv"):
        rows = list(csv.DictReader(io.StringIO(text)))
        assert [(row["source"], row["world_size"]) for row in rows] == [
            ("predicted", "3"),
            ("predicted", "8"),
        ]
    else:
        assert "Predicted" in text and "were not measured" in text
        assert ("<svg" in text) == name.endswith("html")


def test_a_run_that_waits_for_data_blames_the_loader_until_the_link_is_slower(tmp_path):
    run(tmp_path, QUICK | CPU | {"inject": "rank=0,phase=data,ms=200"})
    assert predict(tmp_path, *GIVEN)["prediction"]["data_wait_ms"] >= 200
    assert "is the loader" in ddpbench("predict", tmp_path, *GIVEN).stdout
    slow = ("--latency-us", 500_000, "--bandwidth-gb-per-s", 10)
    assert "is exposed all-reduce" in ddpbench("predict", tmp_path, *slow).stdout


def test_a_report_is_titled_by_what_was_measured(alone, tmp_path):
    (log := tmp_path / "nccl.log").write_text(NCCL_LOG)
    for source, title in ((alone, "Training speed of"), (log, "Interconnect speed of")):
        assert f"<title>{title}" in ddpbench("report", source, "--format", "html").stdout


def test_a_log_of_nccl_tests_serves_as_the_link(alone, tmp_path):
    log = tmp_path / "nccl.log"
    log.write_text(NCCL_LOG)
    prediction = predict(alone, "--link", log)["prediction"]
    assert prediction["latency_us"] == pytest.approx(10)
    assert prediction["bandwidth_gb_per_s"] == pytest.approx(10)
    assert any("within one host" in text for text in prediction["assumptions"])
    done = ddpbench("predict", alone, "--link", log, "--out", log)
    assert done.returncode == 2 and log.read_text() == NCCL_LOG
    done = ddpbench("predict", log, *GIVEN)
    assert done.returncode == 2 and "needs the ledger" in done.stderr


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ((), "either --link"),
        (("--latency-us", 5), "either --link"),
        ((*GIVEN, "--link", "x"), "either --link"),
        (("--latency-us", 5, "--bandwidth-gb-per-s", 0), "--bandwidth-gb-per-s"),
        ((*GIVEN, "--ranks", "1"), "--ranks"),
        ((*GIVEN, "--ranks", "8,1025"), "--ranks"),
        ((*GIVEN, "--ranks", "many"), "--ranks"),
    ],
)
def test_bad_requests_are_refused(alone, words, reason):
    done = ddpbench("predict", alone, *words)
    assert done.returncode == 2 and reason in error_lines(done.stderr)[0]


# Eight buckets of 128 KiB, which a backward pass of 40 ms cannot hide and one of 640 ms can.
MODEL = TIMED | CPU | {"bucket_mib": 0.12, "warmup": 3, "steps": 10}
CASES = {
    "exposed": MODEL,
    "hidden": MODEL | {"timed_backward_ms": 640},
    "sync_bn": MODEL | {"sync_bn": True},
}
# Every host believes that it has all the cores, and idle OpenMP threads would spin on them.
ONE_THREAD = ("env", "OMP_NUM_THREADS=1")


def run_alone(out, settings):
    done = execute(*ONE_THREAD, PROGRAM, "run", "--out", out, *flags(settings))
    assert done.returncode == 0, done.stderr


def over(link, ranks, command, out, settings):
    done = execute(
        *link.mpirun(ranks), *ONE_THREAD, PROGRAM, command, "--out", out, *flags(settings)
    )
    assert done.returncode == 0, done.stderr
    return read_result(out)


def check_error(name, alone, table, real):
    ranks = real["summary"]["world_size"]
    (row,) = predict(alone, "--link", table, "--ranks", ranks)["prediction"]["rows"]
    step_ms = real["summary"]["step_ms"]["mean"]
    error = row["step_ms"] / step_ms - 1
    low, high = row["step_ms_range"]
    print(
        f"{name}, {ranks} ranks, from {alone.name} and {table.name}: real {step_ms:.0f} ms, "
        f"predicted {row['step_ms']:.0f} ({low:.0f} to {high:.0f}), error {error:+.1%}"
    )
    hidden_share = 1 - real["allreduce"]["exposed_ms"] / real["allreduce"]["total_ms"]
    assert hidden_share > 0.7 if name == "hidden" else hidden_share < 0.4
    return abs(error)


@pytest.mark.quiet
@pytest.mark.long
def test_two_ranks_on_a_slow_link_are_predicted_within_15_percent(tmp_path):
    with slow_link(hosts=2) as link:
        over(link, 2, "allreduce", tmp_path / "link", MODEL)
        real = over(link, 2, "run", tmp_path / "real", MODEL)
    run_alone(tmp_path / "alone", MODEL | {"force_collectives": True})
    assert check_error("exposed", tmp_path / "alone", tmp_path / "link", real) < 0.15


@pytest.mark.long
def test_two_and_four_ranks_with_hidden_and_exposed_transfer(tmp_path):
    errors, extrapolated = [], []
    with slow_link(hosts=4, mb_per_s=4) as link:
        for ranks in (2, 4):
            over(link, ranks, "allreduce", tmp_path / f"link-{ranks}", MODEL)
        for name, settings in CASES.items():
            forced, plain = tmp_path / f"{name}-forced", tmp_path / f"{name}-plain"
            run_alone(forced, settings | {"force_collectives": True})
            run_alone(plain, settings)
            for ranks in (2, 4):
                real = over(link, ranks, "run", tmp_path / f"{name}-{ranks}", settings)
                for alone in [forced] if name == "sync_bn" else [forced, plain]:
                    errors.append(check_error(name, alone, tmp_path / f"link-{ranks}", real))
                other = tmp_path / ("link-2" if ranks == 4 else "link-4")
                extrapolated.append(check_error(name, forced, other, real))
    assert max(errors) < 0.15
    assert max(extrapolated) < 0.15
