"""Prints the peak memory and the speed of `ddpbench import` on very long logs, beside `wc -l`.

Each log is generated into a pipe, so no disk space is needed, and has a mean step of 300 ms.
DDPBENCH_BUILD must name a build that only reads, because LibTorch alone takes more than the limit.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

BUILD = Path(os.environ.get("DDPBENCH_BUILD", Path(__file__).resolve().parents[2] / "build"))
STEPS_PER_EPOCH = 5000
LIMIT_MIB = 200


def bar(title: str, step: int) -> str:
    minutes, seconds = divmod(3 * step // 10, 60)
    return (
        f"{title}: {step // 50:3}%|#####     | {step}/{STEPS_PER_EPOCH} "
        f"[{minutes:02}:{seconds:02}<10:00,  3.33it/s, loss=2.345, v_num=1]\r"
    )


def timm(step: int) -> str:
    return (
        f"Train: @ [{step - 1:4}/{STEPS_PER_EPOCH} ( 50%)]  Loss: 6.91 (6.92)  "
        "Time: 0.300s, 3413.33/s  (0.300s, 3413.33/s)  LR: 1.000e-01  Data: 0.010 (0.010)\n"
    )


# A step's output. The epoch's number takes the place of "@".
LOGS: dict[str, Callable[[int], str]] = {
    "progress bars": lambda step: bar("Epoch @", step),
    "timm, every step": timm,
    "timm among bars": lambda step: bar("Loader", step) + (timm(step) if step % 50 == 1 else ""),
    "key=value": lambda step: (
        f"epoch=@ step={step} loss=2.345 lr=0.001 step_time=0.{2 + step % 2 * 2}\n"
    ),
}


def feed(command: list[str], epoch: bytes, size: int) -> tuple[float, float]:
    """Returns the command's own CPU seconds and its peak memory in MiB."""
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    assert process.stdin is not None
    for number in range(size // len(epoch) + 1):
        process.stdin.write(epoch.replace(b"@", b"%d" % number))
    process.stdin.close()
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{command[0]} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gb", type=float, default=2, help="the size of each log")
    parser.add_argument("--only", choices=LOGS, help="one kind of log")
    arguments = parser.parse_args()
    size = int(arguments.gb * 1e9)
    print(f"{'log':18} {'peak MiB':>9} {'CPU s':>7} {'MB/s':>6} {'wc -l CPU s':>12} {'step ms':>8}")
    passed = True
    for name in [arguments.only] if arguments.only else LOGS:
        epoch = "".join(map(LOGS[name], range(1, STEPS_PER_EPOCH + 1))).encode()
        with tempfile.TemporaryDirectory() as out:
            command = [str(BUILD / "ddpbench"), "import", "/dev/stdin", "--out", out]
            seconds, mib = feed(command, epoch, size)
            result = json.loads((Path(out) / "result.json").read_text())
        step_ms = result["summary"]["step_ms"]["mean"]
        counting_s, _ = feed(["wc", "-l"], epoch, size)
        print(
            f"{name:18} {mib:9.0f} {seconds:7.1f} {size / seconds / 1e6:6.0f} "
            f"{counting_s:12.1f} {step_ms:8.1f}",
            flush=True,
        )
        passed = passed and mib < LIMIT_MIB and abs(step_ms - 300) < 1
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
