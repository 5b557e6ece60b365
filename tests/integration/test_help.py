"""What --help shows, and what an unknown flag points to."""

import re

import pytest
from program import PROGRAM, READER, ddpbench, execute

READING = ["watch", "report", "compare", "fleet", "trend", "predict", "import"]


def flags_in(text):
    return set(re.findall(r"--[\w-]+", " ".join(re.findall(r"^  (-\S+(?: -\S+)?)", text, re.M))))


def check_examples(program, command):
    """The help opens with examples, whose flags the command has. Returns the help."""
    text = execute(program, command, "--help", check=True).stdout
    examples = text.split("\n\n")[1].splitlines()
    assert examples[0] == "Examples:" and len(text.splitlines()) <= 60
    for example in examples[1:]:
        own = example.split("#")[0].split(" -- ")[0].split()
        assert own[:2] == ["ddpbench", command]
        assert {word for word in own if word.startswith("--")} <= flags_in(text)
    return text


@pytest.mark.parametrize("command", READING)
def test_help_opens_with_examples(command):
    check_examples(READER, command)


def test_help_all_adds_the_rare_flags():
    usual, every = (flags_in(ddpbench("compare", flag).stdout) for flag in ("-h", "--help-all"))
    assert "--price" in usual and usual < every and "--clock-field" in every - usual


def test_reader_help_of_diagnose_is_about_the_users_own_job():
    if READER == PROGRAM and "--workload" in ddpbench("diagnose", "--help").stdout:
        pytest.skip("tests/run.sh sets DDPBENCH_READER")
    text = check_examples(READER, "diagnose")
    assert "Usage: ddpbench diagnose [FLAGS] -- COMMAND" in text and "--budget" in flags_in(text)
    assert "\n  diagnose " in execute(READER, "--help").stdout


@pytest.mark.parametrize(
    ("command", "shown", "hidden"),
    [
        ("run", "--precision", "--lr-schedule"),
        ("sweep", "--resume", "--inject"),
        ("diagnose", "--budget", "--epochs"),
        ("loader", "--workers", "--momentum"),
        ("allreduce", "--pairs", "--data"),
    ],
)
def test_measuring_help_lists_what_matters_to_the_command(command, shown, hidden):
    listed = flags_in(check_examples(PROGRAM, command))
    assert shown in listed and hidden not in listed


@pytest.mark.parametrize(
    ("words", "meant"),
    [
        ("run --model resnet18", "--workload"),
        ("run --amp", "--precision amp"),
        ("loader --num_workers=4", "--workers"),
        ("report x --json", "--format json"),
        ("report x --anonymise", "--anonymize"),
    ],
)
def test_an_unknown_flag_points_to_the_right_one(words, meant):
    done = ddpbench(*words.split())
    assert done.returncode == 2 and f"did you mean {meant}?" in done.stderr


def test_no_flag_is_suggested_that_the_command_lacks():
    assert "did you mean" not in ddpbench("report", "x", "--model", "resnet18").stderr
