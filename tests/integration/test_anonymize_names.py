"""--anonymize, on the sentences in which a run names a file, a class or a tensor."""

import re

import pytest
from fake_fleets import host_result, save
from fake_results import ddpbench

# DATA stands for the data's folder.
WARNINGS = [
    "broken links left out: 2, such as secret scan, Doe.txt",
    "folders without images left out: 1, such as DATA/Doe, secret: old",
    "Validation left out 1 image(s) that cannot be decoded, such as val/secret/Doe, Jane.jpg.",
    "In class_map secret.csv, 'O'Doe, secret' counts as class 0, but the data has no such class.",
]
ERRORS = [
    "DATA/class/Doe, secret; 2.JPG: the image vanished during the run",
    "cannot read DATA/Doe, secret.png: Input/output error",
    "class_map secret.csv: lacks the class 'secret' of DATA",
    "class_map secret.csv:3: 'secret' is listed twice",
    "weights secret,Doe.safetensors: 'secret.fc' has the unsupported type 'F8'",
]


@pytest.mark.parametrize("data", ["scans", "./scans/", "../secret, Doe/train", "/mnt/secret,Doe"])
def test_no_name_stays_whether_the_paths_are_relative_or_not(tmp_path, data):
    results = {}
    for number, error in enumerate(ERRORS):
        result = host_result("box", gpus=1, status="failed", error=error.replace("DATA", data))
        result["warnings"] = [warning.replace("DATA", data) for warning in WARNINGS]
        result["config"] |= {"data": data, "class_map": "secret.csv"}
        result["config"]["weights"] = "secret,Doe.safetensors"
        result["case"] = f"data={data},seed=1"
        results[str(number)] = result
    words = ["report", save(tmp_path, results), "--format", "json"]
    assert "Doe" in ddpbench(*words).stdout
    text = ddpbench(*words, "--anonymize").stdout
    assert set(re.findall(r".*(?:secret|Doe|Jane|scan).*", text)) == set()
    assert "counts as class 0" in text and "Input/output error" in text
