"""Validation predicts what PyTorch predicts, and each workload learns a small set."""

import csv

import pytest
import small_sets
import torch
import torchvision
import twin_models
from program import DEVICE, PHOTOS, run
from safetensors.torch import load_file, save_file
from small_sets import crops, drawn, drawn_classes, needs_photos, photo_classes

SOURCES = [drawn_classes, pytest.param(photo_classes, marks=needs_photos)]


def predictions(out):
    with open(out / "predictions.csv", newline="") as file:
        return [(int(row["label"]), int(row["predicted"])) for row in csv.DictReader(file)]


def pytorch_logits(model, folder, side):
    transforms = torchvision.transforms
    transform = transforms.Compose(
        [
            transforms.Resize(int(side / 0.875)),
            transforms.CenterCrop(side),
            transforms.ToTensor(),
            transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
        ]
    )
    images, labels = zip(*torchvision.datasets.ImageFolder(folder, transform))
    with torch.no_grad():
        return model.eval()(torch.stack(images)), torch.tensor(labels)


@pytest.fixture(scope="module")
def pretrained():
    hub = pytest.importorskip("huggingface_hub")
    try:
        file = hub.hf_hub_download("timm/resnet50.a1_in1k", "model.safetensors")
    except OSError as error:
        pytest.skip(f"the weights cannot be downloaded: {error}")
    model = torchvision.models.resnet50()
    model.load_state_dict(load_file(file))
    logits, folders = pytorch_logits(model, PHOTOS / "val", 224)
    with open(PHOTOS / "classes.csv", newline="") as table:
        indices = torch.tensor([int(row["index"]) for row in csv.DictReader(table)])
    return file, logits, indices[folders]


@needs_photos
@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.long
def test_public_weights_predict_what_torchvision_does(tmp_path, pretrained, ranks):
    file, logits, labels = pretrained
    settings = {"weights": file, "data": PHOTOS, "class_map": PHOTOS / "classes.csv"}
    result = run(tmp_path, settings | {"epochs": 0, "batch_size": 8, "precision": "fp32"}, ranks)
    ours = torch.tensor(predictions(tmp_path))
    (row,) = result["epochs"]["rows"]
    differing = (ours[:, 1] != logits.argmax(1)).sum().item()
    print(f"{differing} of {len(ours)} differ;", row)
    assert torch.equal(ours[:, 0], labels) and row["validated_images"] == len(labels)
    assert differing <= 1
    assert row["top1_percent"] == pytest.approx(100 * (ours[:, 0] == ours[:, 1]).double().mean())
    assert row["top1_percent"] > 70
    top5 = 100 * (logits.topk(5).indices == labels[:, None]).sum().item() / len(labels)
    assert row["top5_percent"] == pytest.approx(top5, abs=100 / len(labels))


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    return small_sets.write_folder(tmp_path_factory.mktemp("drawn"), val=drawn(40, 10)) / "val"


def test_random_weights_predict_what_torchvision_does(tmp_path, pictures):
    torch.manual_seed(0)
    model = twin_models.shake(torchvision.models.resnet18())
    # Only the ten classes of the map can win, and none wins on every picture.
    model.fc.bias.data -= pytorch_logits(model, pictures, 64)[0].mean(0)
    model.fc.bias.data[:990] -= 1000
    save_file(model.state_dict(), weights := tmp_path / "weights.safetensors")
    (class_map := tmp_path / "map.csv").write_text(
        "wnid,index\n" + "".join(f"class{n},{999 - n}\n" for n in range(10))
    )
    settings = {"workload": "resnet18", "weights": weights, "class_map": class_map, "epochs": 0}
    settings |= {"data": pictures, "image_size": 64, "batch_size": 8, "precision": "fp32_strict"}
    (row,) = run(tmp_path / "out", settings, ranks=3)["epochs"]["rows"]
    logits, folders = pytorch_logits(model, pictures, 64)
    theirs = list(zip((999 - folders).tolist(), logits.argmax(1).tolist()))
    assert len({predicted for _, predicted in theirs}) > 2
    assert sum(a != b for a, b in zip(predictions(tmp_path / "out"), theirs, strict=True)) <= 1
    for k in (1, 5):
        right = (logits.topk(k).indices == 999 - folders[:, None]).sum().item()
        assert row[f"top{k}_percent"] == pytest.approx(100 * right / 40, abs=100 / 40)


@pytest.mark.parametrize(
    ("how", "photos"),
    [("train", False), ("script", False), pytest.param("script", True, marks=needs_photos)],
)
def test_a_torchscript_model_validates_in_eval_mode(tmp_path, pictures, how, photos):
    data = PHOTOS / "val" if photos else pictures
    model = twin_models.own_model(classes=20, dropout=0.5)
    model.head.bias.data.zero_()
    model.head.weight.data -= model.head.weight.data.mean(1, keepdim=True)
    file = twin_models.export(model, tmp_path / "model.pt", how)
    settings = {"workload": file, "data": data, "epochs": 0, "image_size": 64}
    run(tmp_path / "out", settings | {"precision": "fp32_strict"})
    logits, labels = pytorch_logits(model, data, 64)
    theirs = list(zip(labels.tolist(), logits.argmax(1).tolist()))
    assert len({predicted for _, predicted in theirs}) > 2
    assert sum(a != b for a, b in zip(predictions(tmp_path / "out"), theirs, strict=True)) <= 1


def check_learns(result):
    first, *_, last = result["epochs"]["rows"]
    print([(round(row["loss"], 2), row["top1_percent"]) for row in result["epochs"]["rows"]])
    assert last["loss"] < 0.8 * first["loss"]
    assert last["top1_percent"] > max(30, first["top1_percent"] + 10)


@pytest.mark.parametrize(
    "workload", [pytest.param("conv3d", marks=pytest.mark.long), "torchscript"]
)
@pytest.mark.parametrize("source", SOURCES)
def test_learns(tmp_path, workload, source):
    data = small_sets.write_folder(
        tmp_path / "data", train=crops(source(), 320, 24, 0), val=crops(source(), 100, 24, 1)
    )
    if workload == "torchscript":
        workload = twin_models.export(twin_models.own_model(classes=10), tmp_path / "model.pt")
    settings = {"workload": workload, "data": data, "image_size": 16, "batch_size": 16}
    settings |= {"epochs": 10, "lr": 0.05, "lr_warmup_epochs": 2, "cudnn_benchmark": False}
    check_learns(run(tmp_path / "out", settings))


@pytest.mark.skipif(DEVICE == "cpu", reason="its 60 TFLOP need a GPU")
def test_cifar10_learns(tmp_path):
    """The moving average that is validated needs some hundred steps to leave its first weights."""
    classes = photo_classes() if PHOTOS.is_dir() else drawn_classes()
    train, test = crops(classes, 1280, 32, 0), crops(classes, 100, 32, 1)
    data = small_sets.write_cifar(tmp_path / "data", train, test)
    settings = {"workload": "cifar10", "data": data, "batch_size": 64, "epochs": 20}
    result = run(tmp_path / "out", settings | {"target_accuracy": 30, "cudnn_benchmark": False})
    check_learns(result)
    target = result["epochs"]["target"]
    assert target["training_s"] < target["without_startup_s"] < target["with_startup_s"]
