"""Every view says which engine and decoder ran. The results are invented, as both need a GPU."""

import csv
import io
import json

import pytest
from fake_results import ddpbench, shown, write_run, write_sweep

STOCK = {"optimizer": "foreach", "decoder": "reference"}
TUNED = STOCK | {"engine": "tuned", "optimizer": "fused", "channels_last": True}
PARTS = {"tuned_parts": ["layers", "graph", "optimizer"]}
DOCUMENTS = ["text", "markdown", "html"]


def rows(*words):
    return list(csv.DictReader(io.StringIO(ddpbench(*words, "--format", "csv").stdout)))


def gpu_decoded(folder, label, hardware, cuda, fields=PARTS):
    settings = TUNED | {"decoder": "gpu", "data": "generated", "world_size": 2}
    file = write_run(folder, label, fields=fields, **settings) / "result.json"
    result = json.loads(file.read_text())
    for rank in result["ranks"]:
        rank["loader"] = {
            "workers": 4,
            "decoded_by": {"hardware": hardware, "cuda": cuda, "cpu": 3},
        }
    file.write_text(json.dumps(result))
    return folder


def machine(folder, speed, ceiling=None):
    write_sweep(folder, folder.name, speed, **STOCK)
    for repeat in range(3 if ceiling else 0):
        write_run(folder / f"extra-{repeat}", folder.name, ceiling, fields=PARTS, **TUNED)
    return folder


@pytest.mark.parametrize("form", DOCUMENTS)
def test_a_report_and_a_comparison_show_the_parts_and_the_decoding(tmp_path, form):
    new = gpu_decoded(tmp_path / "new", "new", 400, 20)
    old = gpu_decoded(tmp_path / "old", "old", 0, 420, {"tuned_parts": ["graph", "optimizer"]})
    for words in (["report", new], ["compare", old, new]):
        text = shown(*words, "--format", form)
        assert "fused layers, CUDA graph, fused optimizer" in text
        note = "cannot turn this engine on" if words[0] == "report" else "no PyTorch setting"
        assert "800 hardware, 40 CUDA, 6 CPU" in text and note in text
    assert "stock layers" in text
    assert "set of tuned parts" in text and "decoding of most images" in text


def test_csv_has_them_as_columns(tmp_path):
    stock = write_run(tmp_path / "stock", "stock", **STOCK)
    before, after = rows("compare", stock, gpu_decoded(tmp_path / "new", "new", 400, 20))
    names = ["engine", "tuned_parts", "decoder", "decoded_by_hardware", "decoded_by_cpu"]
    assert [before[name] for name in names] == ["stock", "", "", "", ""]
    assert [after[name] for name in names] == ["tuned", "layers graph optimizer", "gpu", "800", "6"]
    assert "engine: tuned against stock" in after["differences"]
    assert "decoder: gpu against reference" in after["differences"]


def test_a_ceiling_in_a_sweep_changes_nothing_about_the_other_cases(tmp_path):
    plain = [machine(tmp_path / "plain" / name, speed) for name, speed in (("a", 1), ("b", 2))]
    both = [machine(tmp_path / "both" / "a", 1, 2), machine(tmp_path / "both" / "b", 2, 12)]
    names = [row["case"] for row in rows("report", both[0])]
    assert names[:-1] == [row["case"] for row in rows("report", plain[0])]
    assert names[-1].startswith("tuned, fp16")

    def conclusion(*words):
        return json.loads(ddpbench(*words, "--format", "json").stdout)["conclusion"]

    lines = conclusion("compare", *both)
    assert lines[:2] == conclusion("compare", *plain)[:2]
    assert lines[2].startswith("With no loader and the tuned engine, b")
    assert any(line.startswith("Without it, the highest rate") for line in lines)
    assert any("from stock to tuned" in line for line in conclusion("report", both[0]))
    mixed = rows("compare", plain[0], both[1])
    assert [row["verdict"] for row in mixed if row["baseline"]].count("not compared") == 1


def with_capability(folder, capability):
    for file in folder.rglob("result.json"):
        result = json.loads(file.read_text())
        for gpu in result["machine"]["hosts"][0]["gpus"]:
            gpu["capability"] = capability
        file.write_text(json.dumps(result))


@pytest.mark.parametrize(("capability", "doubted"), [("8.6", True), ("9.0", False), ("10.0", True)])
def test_only_hopper_has_a_ceiling_without_a_doubt(tmp_path, capability, doubted):
    a, b, plain = machine(tmp_path / "a", 1, 2), machine(tmp_path / "b", 2, 5), tmp_path / "plain"
    machine(plain, 1)
    with_capability(tmp_path, capability)
    for words in (["report", a / "extra-0"], ["report", a], ["compare", a, b]):
        assert ("optimisations for the NVIDIA A40" in shown(*words)) == doubted
    assert "fewer optimisations" not in shown("report", plain)


def test_a_diagnosis_gives_the_distance_to_the_ceiling(tmp_path):
    def experiment(name, rate, **changes):
        fixed = {"folder": name, "status": "complete", "seconds": 9}
        return fixed | {"name": name, "changes": changes, "images_per_s": rate}

    experiments = [experiment("baseline", 2000), experiment("ceiling", 7000, engine="tuned")]
    fields = {
        "diagnosis": {"budget_s": 180, "seconds": 90, "experiments": experiments},
        "findings": [{"cause": "compute", "ranks": [0], "evidence": "", "remedy": ""}],
    }
    folder = write_run(tmp_path / "diagnosis", "box", fields=fields, **STOCK)
    with_capability(folder, "8.6")
    for form in DOCUMENTS:
        text = shown("report", folder, "--format", form)
        assert "optimisations for the NVIDIA A40" in text
        assert "The ceiling is 7,000 images/s, or 3.50x the 2,000 as configured" in text
        assert "no PyTorch setting" in text and "torch.compile" in text
    assert rows("report", folder)[0]["ceiling_images_per_s"] == "7000"


@pytest.mark.parametrize("workload", ["conv3d", "model.pt"])
def test_a_graph_without_fused_layers_is_no_ceiling(tmp_path, workload):
    fixed = {"status": "complete", "seconds": 9, "changes": {}, "images_per_s": 2000}
    experiments = [fixed | {"name": name, "folder": name} for name in ("baseline", "ceiling")]
    fields = {"diagnosis": {"budget_s": 180, "seconds": 90, "experiments": experiments}}
    folder = write_run(tmp_path / "diagnosis", "box", fields=fields, workload=workload, **STOCK)
    text = shown("report", folder, "--format", "markdown")
    assert "graph" in text and "ceiling" not in text
    assert rows("report", folder)[0]["ceiling_images_per_s"] == ""
