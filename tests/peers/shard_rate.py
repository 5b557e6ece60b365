"""Prints the loader's images/s and peak memory on shards, beside those on the same images as files.

The webdataset package writes the shards. Both layouts are in the page cache, and they take turns.
"""

import argparse
import shutil
import statistics
import tempfile
from pathlib import Path

import webdataset
from loader_rate import BUILD, DECODERS, median_and_range, probe


def write_layouts(images: list[Path], count: int, folder: Path) -> None:
    (folder / "files" / "0").mkdir(parents=True)
    (folder / "shards").mkdir()
    pattern = str(folder / "shards" / "%06d.tar")
    with webdataset.ShardWriter(pattern, maxcount=1000, verbose=0) as writer:
        for i in range(count):
            image = images[i % len(images)]
            shutil.copy(image, folder / "files" / "0" / f"{i:07}.jpg")
            writer.write({"__key__": f"{i:07}", "jpg": image.read_bytes(), "cls": 0})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="an image folder (default: the generated one)")
    parser.add_argument("--samples", type=int, nargs="+", default=[2000, 20000])
    parser.add_argument("--decoders", nargs="+", choices=DECODERS, default=DECODERS)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=2, help="for each measurement")
    parser.add_argument("--probe", type=Path, default=BUILD / "data_tool")
    options = parser.parse_args()
    listing = probe(options.probe, "index", options.data or "generated")
    images = [Path(line.split(" ", 1)[1]) for line in listing.splitlines()]

    def measure(data: Path, decoder: str) -> list[float]:
        arguments = (data, decoder, options.workers, 32, options.seconds)
        return [float(word) for word in probe(options.probe, "rate-and-memory", *arguments).split()]

    print("samples  decoder    files/s  shards/s  ratio (range)        files MiB  shards MiB")
    for count in options.samples:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_layouts(images, count, folder)
            for decoder in options.decoders:
                rounds = [
                    measure(folder / "files", decoder) + measure(folder / "shards", decoder)
                    for _ in range(options.rounds)
                ]
                files, files_mib, shards, shards_mib = map(statistics.median, zip(*rounds))
                ratio = median_and_range([row[2] / row[0] for row in rounds])
                print(f"{count:7}  {decoder:9}  {files:7.0f}  {shards:8.0f}  {ratio}", end="")
                print(f"  {files_mib:9.0f}  {shards_mib:10.0f}", flush=True)


if __name__ == "__main__":
    main()
