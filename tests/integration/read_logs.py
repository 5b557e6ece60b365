"""Reads logs through the real program."""

import json

from program import ddpbench


def report_of(*arguments, command="report", status=0):
    done = ddpbench(command, *arguments, "--format", "json")
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


def results_of(*arguments):
    cases = [case for side in report_of(*arguments)["machines"] for case in side["cases"]]
    return [run["result"] for case in cases for run in case["runs"]]


def read_text(folder, text, *flags):
    """The one result in a log."""
    (folder / "job.log").write_bytes(text.encode())
    (result,) = results_of(folder / "job.log", *flags)
    return result


def refusal_of(folder, text, *flags):
    (folder / "job.log").write_bytes(text.encode())
    done = ddpbench("report", folder / "job.log", *flags)
    assert done.returncode == 2, done.stdout
    return done.stderr


def step_ms(result):
    return result["summary"]["step_ms"]["mean"]


def data_ms(result):
    return result["summary"]["data_wait_ms"]["mean"]


def conclusion_of(report):
    return " ".join(report["conclusion"])
