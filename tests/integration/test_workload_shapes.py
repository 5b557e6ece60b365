"""Every workload stores its traits and shape, and `predict` and `allreduce` work from them."""

import json

import pytest
import torch
from program import ddpbench, flags, read_result, run

BRIEF = {"device": "cpu", "data": "synthetic", "image_size": 32, "warmup": 2, "steps": 1}
LINK = ("--latency-us", 5, "--bandwidth-gb-per-s", 1, "--ranks", 2)


@pytest.fixture(scope="module")
def script(tmp_path_factory):
    nn = torch.nn
    layers = [nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.Flatten(), nn.Linear(8 * 30 * 30, 50)]
    file = tmp_path_factory.mktemp("script") / "model.pt"
    torch.jit.script(nn.Sequential(*layers)).save(file)
    return file


def prediction(folder):
    done = ddpbench("predict", folder, *LINK, "--format", "json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["prediction"]


def without_workload(result, folder):
    """The result as version 0.1.0 stored it."""
    (folder / "result.json").write_text(
        json.dumps({key: value for key, value in result.items() if key != "workload"})
    )


@pytest.mark.parametrize(
    ("workload", "batch", "has_sync_bn"),
    [("conv3d", 2, True), ("cifar10", 16, False), ("script", 2, False)],
)
def test_allreduce_and_predict_send_what_ddp_sends(tmp_path, script, workload, batch, has_sync_bn):
    settings = BRIEF | {"workload": script if workload == "script" else workload}
    settings |= {"batch_size": batch}
    together = settings | {"force_collectives": True}
    sent = [bucket["bytes"] for bucket in run(tmp_path / "ddp", together)["allreduce"]["buckets"]]

    done = ddpbench("allreduce", "--out", tmp_path / "link", *flags(together))
    assert done.returncode == 0, done.stderr
    link = read_result(tmp_path / "link")["collectives"]
    assert [row["bytes"] for row in link["buckets"]] == sent
    assert (link["sync_bn_all_gather"] is not None) == has_sync_bn

    alone = run(tmp_path / "alone", settings)
    assert alone["summary"]["unit"] == "images"
    assert alone["workload"]["traits"]["own_data"] == (workload == "cifar10")
    predicted = prediction(tmp_path / "alone")
    # Between two ranks, each byte crosses the link once, and each bucket takes two hops.
    expected_ms = sum(sent) / 1e6 + len(sent) * 2 * 0.005
    assert predicted["rows"][0]["allreduce_total_ms"] == pytest.approx(expected_ms, rel=0.01)
    guessed = any("every layer counts the same" in text for text in predicted["assumptions"])
    assert guessed == (workload == "script")

    without_workload(alone, tmp_path / "alone")
    done = ddpbench("predict", tmp_path / "alone", *LINK)
    assert done.returncode == 2 and "measure it again" in done.stderr


@pytest.mark.parametrize("workload", ["resnet18", "resnet50", "timed"])
def test_a_released_result_gives_the_same_prediction(tmp_path, workload):
    result = run(tmp_path, BRIEF | {"workload": workload, "batch_size": 2})
    from_stored_shape = prediction(tmp_path)
    without_workload(result, tmp_path)
    assert prediction(tmp_path) == from_stored_shape


def test_the_best_configuration_finds_its_model_from_any_folder(tmp_path, script):
    settings = {"device": "cpu", "data": "synthetic", "image_size": 32, "batch_size": 2}
    words = ("--workload", script.name, "--budget", 15, "--out", tmp_path, *flags(settings))
    done = ddpbench("diagnose", *words, cwd=script.parent)
    assert done.returncode == 0, done.stderr
    assert str(script) in (tmp_path / "best.yaml").read_text()
