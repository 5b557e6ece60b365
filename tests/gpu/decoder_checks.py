"""The `fast` and `gpu` decoders on a GPU: their pixels, their memory accesses and their rates."""

import os
import re
import sys
from pathlib import Path

import numpy as np
import program
from decoder_samples import (
    feed_config,
    gather_photos,
    noise,
    own_class,
    planned_samples,
    read_feed,
    write_damaged_files,
    write_odd_files,
)
from PIL import Image

FEED_TOOL = program.BUILD / "feed_tool"
CUDA_BACK_END = {"DDPBENCH_NVJPEG_BACKEND": "cuda"}
# Each way of decoding: its settings, its environment, and the largest and the mean error that a
# sample may have, in 8-bit levels.
WAYS = {
    "fast": ({"decoder": "fast"}, {}, 1.001, 0.5),
    "gpu": ({"decoder": "gpu"}, {}, 4, 0.5),
    "gpu, CUDA back end": ({"decoder": "gpu"}, CUDA_BACK_END, 4, 0.5),
}
# The settings for each type and layout, and what rounding to the type may add, in levels.
FORMS = {
    ("Float", "Contiguous"): ({}, 0),
    ("Float", "ChannelsLast"): ({"channels_last": True, "precision": "amp"}, 0),
    ("Half", "ChannelsLast"): ({"engine": "tuned", "precision": "amp"}, 0.06),
    ("BFloat16", "ChannelsLast"): ({"engine": "tuned", "precision": "bf16"}, 0.46),
}


def photo_folder(photos):
    if photos != "generated":
        return Path(photos)
    return Path(program.execute(program.BUILD / "data_tool", "generated").stdout.strip())


def write_large_files(folder):
    """A batch of them takes several turns in the decoding area, and one is too large for it."""
    for size in [(3000, 2400), (2401, 3001), (4500, 4000)]:
        image = noise("RGB", (900, 700)).resize(size, Image.Resampling.NEAREST)
        image.save(own_class(folder, "{}x{}".format(*size)), "JPEG")
    return folder


def start_feeds(folder, way, cases, wrapper=()):
    """A feed_tool for cases of a folder, a batch size, steps, an image size and a form."""
    settings, environment, _, _ = WAYS[way]
    configs = []
    for name, (*shape, form) in cases.items():
        file = folder / f"{way} {name}.yaml"
        configs.append(feed_config(file, *shape, device="cuda", **settings, **FORMS[form][0]))
    return program.start(*wrapper, FEED_TOOL, *configs, env=os.environ | environment), configs


def parity_row(way, name, config, case, expected, shifted, paths):
    _, batch_size, steps, size, form = case
    _, environment, largest_allowed, mean_allowed = WAYS[way]
    rounding = FORMS[form][1]
    ours, facts = read_feed(config, batch_size * steps, size)

    def within(largest, mean):
        return (largest <= largest_allowed + rounding) & (mean <= mean_allowed + rounding)

    largest, mean = ours.errors(expected)
    for index in np.argsort(-largest)[:3]:
        print(f"{way}, {name}: {paths[index].name} {largest[index]:.2f} {mean[index]:.2f}")
    caught = 1 - within(*ours.errors(shifted)).mean()
    good = within(largest, mean).all() and caught > 0.9
    good &= (facts["dtype"], facts["layout"]) == form
    if way != "fast":
        good &= facts["cuda"] + facts["hardware"] * (not environment) > 0
    counts = "/".join(str(facts[where]) for where in ("hardware", "cuda", "cpu"))
    figure = f"largest {largest.max():.2f}, mean up to {mean.max():.2f} levels"
    return f"{way}, {name}", f"{figure}; a shift fails {caught:.0%}; decoded {counts}", bool(good)


def decoder_parity(folder, photos):
    every = gather_photos(photo_folder(photos), folder / "photos")
    odd = write_odd_files(folder / "odd")
    damaged, unusable = write_damaged_files(folder / "damaged")
    plain = ("Float", "Contiguous")
    cases = {f"odd files, {' '.join(form)}": (odd, 13, 6, 75, form) for form in FORMS}
    cases["photos"] = (every, len(list(every.glob("*/*"))), 1, 224, plain)
    cases["large files"] = (write_large_files(folder / "large"), 6, 1, 224, plain)
    every_case = cases | {"damaged": (damaged, 14, 5, 32, plain)}
    running = {way: start_feeds(folder, way, every_case) for way in WAYS}
    reference = feed_config(folder / "reference.yaml", damaged, 14, 5, 32, device="cpu")
    program.execute(FEED_TOOL, reference, check=True)
    plans = {}
    for name, (data, batch_size, steps, size, _) in cases.items():
        plans[name] = planned_samples(data, batch_size * steps, size)
    for way, (process, configs) in running.items():
        print(*process.communicate())
        if process.returncode != 0:
            yield way, f"exit code {process.returncode}", False
            continue
        for (name, case), config in zip(cases.items(), configs):
            yield parity_row(way, name, config, case, *plans[name])
        ours, facts = read_feed(configs[-1], 70, 32)
        largest, _ = ours.errors(read_feed(reference, 70, 32)[0])
        figure = f"{facts['corrupt']} skipped, largest {largest.max():.2f} levels from reference"
        good = facts["corrupt"] == unusable and largest.max() <= WAYS[way][2]
        yield f"{way}, damaged files", figure, bool(good)


def decoder_sanitizer(folder, photos):
    odd = write_odd_files(folder / "sanitized")
    cases = {f"sanitized {number}": (odd, 19, 3, 37, form) for number, form in enumerate(FORMS)}
    # Without the cache, an access past a buffer's end is outside any allocation.
    wrapper = ["env", "PYTORCH_NO_CUDA_MEMORY_CACHING=1", "compute-sanitizer", "--error-exitcode=1"]
    wrapper += ["--report-api-errors=no", "--kernel-name", "kns=ddpbench"]
    running = {way: start_feeds(folder, way, cases, wrapper)[0] for way in WAYS}
    for way, process in running.items():
        output = "".join(process.communicate())
        print(output[-3000:])
        summary = re.search("ERROR SUMMARY.*", output)
        yield f"compute-sanitizer, {way}", summary and summary[0], process.returncode == 0


def decoder_rates(folder, photos):
    script = program.REPO / "tests/peers/loader_rate.py"
    done = program.execute(sys.executable, script, "--data", photo_folder(photos))
    print(done.stdout, done.stderr)
    assert done.returncode == 0
    for line in done.stdout.splitlines()[2:]:
        workers, decoder, ours, theirs, ratio, spread = line.split(maxsplit=5)
        verdict = float(ratio) >= 3 if decoder == "fast" else None
        figure = f"{ours} / DataLoader {theirs} images/s = {ratio} {spread}"
        yield f"{decoder}, {workers} worker(s)", figure, verdict


DECODER_CHECKS = [decoder_parity, decoder_sanitizer, decoder_rates]
