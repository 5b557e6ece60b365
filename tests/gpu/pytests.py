"""Runs a file of tests as one of the checks."""

import os
import sys

import program


def start_pytest(name, *selection, **variables):
    pytest = [sys.executable, "-m", "pytest", "-q", "-rfEP", "--tb=short", *selection]
    return program.start(*pytest, program.REPO / "tests" / name, env=os.environ | variables)


def pytest_row(process):
    """Waits for a test program, passes its output on, and returns its closing line."""
    output = "".join(process.communicate())
    print(output)
    return output.strip().splitlines()[-1].strip("= "), process.returncode == 0
