"""What the views say of several models and of language models. The results are invented."""

import json

from fake_results import shown, write_run

TRANSFORMER = {"channels_last": None, "sync_bn": None, "lr": 1e-4}
IMAGES = {"workers": "auto", "decoder": "reference"}
MODELS = {
    "vit_b_16": TRANSFORMER | IMAGES,
    "gpt2": TRANSFORMER | {"image_size": None, "batch_size": 8, "sequence_length": 1024},
    "resnet50": IMAGES | {"lr": 0.01},
}


def write_model(folder, workload, speed=1.0, label="box", **changes):
    settings = MODELS[workload] | changes
    file = write_run(folder, label, speed, workload=workload, **settings) / "result.json"
    result = json.loads(file.read_text())
    traits = dict.fromkeys(["sleeps", "own_data", "own_optimizer", "suits_channels_last"], False)
    result["workload"] = {"traits": traits, "transformer": workload != "resnet50"}
    if length := settings.get("sequence_length"):
        summary = result["summary"]
        del summary["images_per_s_ci95"]
        rate = summary.pop("images_per_s")
        summary |= {"unit": "sequences", "samples_per_s": rate, "tokens_per_s": rate * length}
    file.write_text(json.dumps(result))
    return folder


def tokens_per_s(folder):
    return json.loads((folder / "result.json").read_text())["summary"]["tokens_per_s"]


def test_each_model_has_its_own_rate_and_a_short_name(tmp_path):
    runs = {name: write_model(tmp_path / name, name) for name in MODELS}
    text = shown("report", *runs.values())
    assert "highest rate" not in text and text.count('box trains "') == 3
    assert '"vit_b_16, batch 128"' in text and '"gpt2, batch 8, sequence_length=1024"' in text
    assert f"or {tokens_per_s(runs['gpt2']):,.0f} tokens/s" in text
    assert "lr=" not in text + shown("report", runs["resnet50"])


def test_a_language_model_opens_with_tokens_and_shows_its_share_of_peak(tmp_path):
    run = write_model(tmp_path / "run", "gpt2")
    text = shown("report", run)
    assert f"({tokens_per_s(run):,.0f} tokens/s) with no loader" in text
    assert text.count("Share of peak") == shown("report", run, "--verbose").count("Share of p") == 1


def test_sequences_of_different_lengths_have_no_ratio(tmp_path):
    short = write_model(tmp_path / "short", "gpt2", sequence_length=256)
    long = write_model(tmp_path / "long", "gpt2", 0.5)
    text = shown("compare", short, long)
    assert "% slower" not in text and "has no ratio" in text and "sequences differ in len" in text
    assert all(f"{tokens_per_s(run):.0f}" in text for run in (short, long))
    text = shown("report", short, long)
    assert "highest rate with sequence_length=1024" in text and "typically changes" not in text


def test_a_comparison_says_that_a_transformer_is_eager_or_resized(tmp_path):
    def compared(workload, **changes):
        root = tmp_path / f"{workload}{len(changes)}"
        runs = [write_model(root / name, workload, label=name, **changes) for name in "ab"]
        return shown("compare", *runs), shown("report", runs[0])

    assert "eager mode" not in compared("resnet50")[0]
    both, one = compared("gpt2")
    assert "gpt2 ran in eager mode" in both
    assert "published model" not in both and "resized" not in one
    both, one = compared("gpt2", transformer_layers=2)
    assert "gpt2 (transformer_layers=2) are not those of the published model" in both
    assert "with a resized model" in one
