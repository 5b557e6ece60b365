"""Results stored by earlier versions open whole. The samples in tests/formats never change."""

import json

import pytest
from program import REPO, ddpbench, read_result

SAMPLES = sorted(file.parent for file in (REPO / "tests" / "formats").glob("*/**/result.json"))


def lost(stored, read, path=""):
    """The stored values that the program's own rendering does not give back."""
    if isinstance(stored, dict) and isinstance(read, dict):
        return [p for key, v in stored.items() for p in lost(v, read.get(key), f"{path}.{key}")]
    if isinstance(stored, list) and isinstance(read, list) and len(stored) == len(read):
        return [p for pair in zip(stored, read) for p in lost(*pair, f"{path}[]")]
    return [] if stored == read else [path]


def results_in(node):
    if isinstance(node, dict) and "status" in node and "ranks" in node and "software" in node:
        return [node]
    children = node.values() if isinstance(node, dict) else node if isinstance(node, list) else []
    return [result for child in children for result in results_in(child)]


@pytest.mark.parametrize("folder", SAMPLES, ids=lambda folder: folder.name)
def test_every_field_is_read(folder):
    (read,) = results_in(json.loads(ddpbench("report", folder, "--format", "json").stdout))
    assert lost(read_result(folder), read) == []


@pytest.mark.parametrize("view", ["text", "markdown", "csv", "html"])
def test_version_1_opens_in_every_view(view):
    done = ddpbench("report", REPO / "tests" / "formats" / "1", "--format", view)
    assert done.returncode == 0, done.stderr
    assert "H100" in done.stdout and "two CPU ranks" in done.stdout
    assert "data_in_page_cache" in done.stdout
