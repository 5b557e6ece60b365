"""Traces as they come in the wild: with PyTorch's own faults, saved again, damaged or too large."""

import json

import pytest
from fake_traces import Job
from program import ddpbench, error_lines, import_traces
from test_traces import train
from trace_reader import needs_trace_reader

pytestmark = needs_trace_reader

TRACE = train(Job(), steps=2).text(0)
PYTHON_CALL = b'{"ph": "X", "cat": "python_function", "ts": 1, "dur": 1, "name": "%s"},'


def with_entry(entry):
    return TRACE.encode().replace(b'"traceEvents": [', b'"traceEvents": [' + entry)


def figures(file, out):
    result = import_traces(out, file)
    return result["ranks"][0]["ledger_ms"], result["profile"]


SAME = {
    "invalid UTF-8": with_entry(PYTHON_CALL % b"\xff\xc3"),
    "control characters": with_entry(PYTHON_CALL % b"config.py(0): \x01\x00\n"),
    "Windows paths": with_entry(PYTHON_CALL % rb"C:\users\cuda\__init__.py \ud800"),
    # Odd in length, so that the ends of the reader's blocks fall inside escapes.
    "escapes": with_entry(PYTHON_CALL % (rb"\\\"\u00e9\x." * 200_000)),
    "no description": TRACE.replace('"queued": 0', '"Process Group Description": ').encode(),
    "huge integers": TRACE.replace('"queued": 0', f'"queued": {2**70}').encode(),
    "nested arguments": TRACE.replace(
        '"queued": 0', '"a": {"stream": [NaN], "device": 1}'
    ).encode(),
    "sorted keys": json.dumps(json.loads(TRACE), sort_keys=True).encode(),
    "only the list": json.dumps(json.loads(TRACE)["traceEvents"][::-1]).encode(),
    "UTF-16 with CRLF": TRACE.replace("\n", "\r\n").encode("utf-16"),
}


@pytest.mark.parametrize("form", SAME)
def test_a_variation_reads_like_the_clean_trace(tmp_path, form):
    (tmp_path / "clean.json").write_text(TRACE)
    (tmp_path / "other.json").write_bytes(SAME[form])
    clean = figures(tmp_path / "clean.json", tmp_path / "a")
    assert figures(tmp_path / "other.json", tmp_path / "b") == clean


def test_a_kernel_name_stays_valid_text(tmp_path):
    (tmp_path / "a.json").write_bytes(TRACE.encode().replace(b"sm90_", b"<b>\xff\\u001b"))
    page = ddpbench("report", tmp_path / "a.json", "--format", "html").stdout
    assert "&lt;b&gt;" in page and "\x1b" not in page


def test_events_without_a_time_are_counted(tmp_path):
    entry = b'{"ph": "X", "cat": "kernel", "name": "k", "ts": %d, "dur": 5},'
    (tmp_path / "a.json").write_bytes(with_entry(entry % 0 + entry % 2**64))
    result = import_traces(tmp_path / "out", tmp_path / "a.json")
    assert any("usable time are left out: 2 " in warning for warning in result["warnings"])
    assert result["traced"]["ranks"][0]["span_ms"] < 70


def test_a_gpu_job_traced_without_its_gpu_gets_no_verdict(tmp_path):
    (tmp_path / "a.json").write_text(TRACE.replace('"cat": "kernel"', '"cat": "other"'))
    result = import_traces(tmp_path / "out", tmp_path / "a.json")
    assert "gpu_not_traced" in result["caveats"] and result["findings"] == []
    assert result["traced"]["ranks"][0]["idle_ms"] is None


def refusal(tmp_path, *files):
    done = ddpbench("import", *files, "--out", tmp_path / "out")
    assert done.returncode == 2 and not (tmp_path / "out").exists(), done.stderr
    (line,) = error_lines(done.stderr)
    return line


REFUSED = {
    "ends in the middle": TRACE[: len(TRACE) // 2],
    "not valid JSON at byte": TRACE.replace('"dur":', '"dur"', 1),
    "deeper than the limit of 64": '{"traceEvents": ' + "[" * 100_000,
    "no operator or kernel": '{"traceEvents": []}',
    "steps cannot be told apart": TRACE.replace("ProfilerStep", "a").replace("Optimizer", "b"),
    "limit of 100000 ranks": '{"distributedInfo": {"world_size": 1000000},' + TRACE[1:],
    "rank 3 does not fit": '{"distributedInfo": {"world_size": 2, "rank": 3},' + TRACE[1:],
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_bad_trace_is_refused_by_name(tmp_path, message):
    (tmp_path / "bad.json").write_text(REFUSED[message])
    line = refusal(tmp_path, tmp_path / "bad.json")
    assert "bad.json" in line and message in line


def test_an_oversized_trace_is_refused_unread(tmp_path):
    with open(tmp_path / "large.json", "w") as file:
        file.write(TRACE)
        file.truncate(2**32 + 1)
    assert "4096 MiB" in refusal(tmp_path, tmp_path / "large.json")


def test_traces_of_different_jobs_are_not_mixed(tmp_path):
    two, three = (train(Job(ranks)).write(tmp_path / str(ranks)) for ranks in (2, 3))
    later = train(Job(2), first=50).write(tmp_path / "later")
    first, second = "worker0.pt.trace.json", "worker1.pt.trace.json"
    assert "different numbers of ranks" in refusal(tmp_path, two / first, three / second)
    assert "same steps of rank 0" in refusal(tmp_path, two / first, two / first)
    assert "no step in common" in refusal(tmp_path, two / first, later / second)


def test_a_report_never_replaces_a_trace(tmp_path):
    file = train(Job(2)).write(tmp_path) / "worker1.pt.trace.json"
    before = file.read_bytes()
    assert ddpbench("report", tmp_path, "--out", file).returncode == 2
    assert file.read_bytes() == before


def test_the_host_in_a_traces_name_is_anonymized(tmp_path):
    (tmp_path / "gpubox7_123.pt.trace.json").write_text(TRACE)
    for view in ("text", "json", "csv"):
        done = ddpbench("report", *tmp_path.iterdir(), "--anonymize", "--verbose", "--format", view)
        assert done.returncode == 0 and "gpubox7" not in done.stdout


def test_file_names_give_the_ranks_that_traces_do_not_state(tmp_path):
    for rank in (0, 2):
        (tmp_path / f"Rank-{rank}.json").write_text(TRACE)
    (tmp_path / "settings.json").write_text("{}")
    result = import_traces(tmp_path / "out", tmp_path, "--world-size", 4)
    assert result["traced"]["missing_ranks"] == [1, 3]


def test_a_folder_of_several_jobs_names_one_to_pass(tmp_path):
    inner = train(Job()).write(tmp_path / "first")
    assert f"such as {inner}" in refusal(tmp_path, tmp_path)
