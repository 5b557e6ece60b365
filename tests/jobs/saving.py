"""Does one thing after another under the guard of an experiment, each in a fork of its own.

It prints their exit codes. The working folder holds the files that they aim at.
"""

import json
import logging
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import torch

MODEL = torch.nn.Linear(2, 1)


def script():
    torch.jit.script(MODEL).save("model.pt")


def package():
    torch._C.PyTorchFileWriter("model.pt")


def rewrite_logs():
    Path("progress.json").write_text("new")
    assert Path("progress.json").read_text() == "new"
    Path("draft.csv").write_text("new")
    os.replace("draft.csv", "results.csv")
    logging.FileHandler("train.log", "w").close()


def log():
    with open("appended.log", "a") as file:
        file.write(" and more")
    Path("new.json").write_text("1")
    Path("new.json").write_text("2")
    os.remove("new.json")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "main.c").touch()


def other_programs():
    subprocess.run(["uname", "-a"], check=True, capture_output=True)
    os.system("echo '1 > 2' 2>&1 | cat >> gpu.log; true > /dev/null")


def fill_cache(_worker):
    torch.save(1, "cached.pt")


ACTIONS = {
    "save": lambda: torch.save(MODEL.state_dict(), "model.pt"),
    "script": script,
    "package": package,
    "remove_log": lambda: os.remove("results.csv"),
    "shell": lambda: os.system("true && rm model.pt"),
    "redirect": lambda: os.system("echo > model.pt"),
    "command": lambda: subprocess.run(["/bin/mv", "model.pt", "old.pt"]),
    "rewrite_logs": rewrite_logs,
    "log": log,
    "other_programs": other_programs,
    "worker": lambda: list(
        torch.utils.data.DataLoader([1], num_workers=1, worker_init_fn=fill_cache)
    ),
}


def save_when_told(told):
    told.recv()
    ACTIONS["save"]()


if __name__ == "__main__":
    mine, theirs = multiprocessing.Pipe()
    early = multiprocessing.get_context(sys.argv[1]).Process(target=save_when_told, args=[theirs])
    early.start()
    MODEL(torch.ones(2)).backward()
    mine.send("go")
    processes = {"early": early}
    for name, action in ACTIONS.items():
        processes[name] = multiprocessing.get_context("fork").Process(target=action)
        processes[name].start()
        processes[name].join()
    early.join()
    print(json.dumps({name: process.exitcode for name, process in processes.items()}))
