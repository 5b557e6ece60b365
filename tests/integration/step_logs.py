"""Training logs as each tool prints them, made from known step times."""

import json
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import accumulate

START = datetime(2024, 12, 31, 23, 59, 0)


@dataclass
class Job:
    """Its first step takes `startup_s` longer. Steps 3, 13, 23, ... wait `stall_s` for data."""

    step_s: float = 0.4
    data_s: float = 0.01
    stall_s: float = 0
    startup_s: float = 30
    steps: int = 1000
    every: int = 10

    def __post_init__(self):
        extra = [
            self.stall_s * (i % 10 == 3) + self.startup_s * (i == 0) for i in range(self.steps)
        ]
        self.ends = [0, *accumulate(self.step_s + each for each in extra)]
        self.waits = [0, *accumulate(self.data_s + each for each in extra)]

    def time(self, done, over=1):
        """The mean of the last `over` of the first `done` steps."""
        return (self.ends[done] - self.ends[max(0, done - over)]) / min(done, over)

    def data(self, done, over=1):
        return (self.waits[done] - self.waits[max(0, done - over)]) / min(done, over)

    def stamp(self, done, pattern="%Y-%m-%d %H:%M:%S,%f"):
        text = (START + timedelta(seconds=self.ends[done])).strftime(pattern)
        return text[:-3] if pattern.endswith("%f") else text


def dino(job, n):
    eta = timedelta(seconds=int(job.time(n, n) * (90000 - n + 1)))
    return (
        f"Epoch: [0/100]  [{n - 1:5}/90000]  eta: {eta}  loss: 9.1 (9.2)  wd: 0.04 (0.04)  "
        f"time: {job.time(n, 20):.6f}  data: {job.data(n, 20):.6f}  max mem: 9000"
    )


def swin(job, n):
    return (
        f"[{job.stamp(n, '%Y-%m-%d %H:%M:%S')} tiny] (main.py 222): INFO "
        f"Train: [0/300][{n - 1}/5005]\t"
        f"eta 0:09:00 lr 0.0001\t wd 0.05\ttime {job.time(n):.4f} ({job.time(n, n):.4f})\tmem 9MB"
    )


def mmcv(job, n):
    return (
        f"{job.stamp(n)} - mmdet - INFO - Epoch [1][{n}/5005]\tlr: 2.0e-02, eta: 2 days, 3:04:05, "
        f"time: {job.time(n, job.every):.3f}, data_time: {job.data(n, job.every):.3f}, loss: 1.0"
    )


def mmengine(job, n):
    return (
        f"{job.stamp(n, '%m/%d %H:%M:%S')} - mmengine - INFO - "
        f"Iter(train) [{n:5}/80000]  lr: 1e-02  "
        f"eta: 5:00:00  time: {job.time(n, 10):.4f}  data_time: {job.data(n, 10):.4f}  loss: 1.0"
    )


def detectron2(job, n):
    mean = job.time(n, max(1, n - 3))
    return (
        f"[{job.stamp(n, '%m/%d %H:%M:%S')} d2.utils.events]:  eta: 1 day, 2:00:00  iter: {n - 1}  "
        f"total_loss: 1.2    time: {mean:.4f}  last_time: {job.time(n):.4f}  "
        f"data_time: {job.data(n, 20):.4f}  last_data_time: 0.0100   lr: 0.01  max_mem: 3000M"
    )


def megatron(job, n):
    return (
        f" iteration {n:8}/  500000 | consumed samples: {256 * n:12} | elapsed time per iteration "
        f"(ms): {1000 * job.time(n, job.every):.1f} | global batch size:   256 | "
        "lm loss: 7.8E+00 | number of skipped iterations:   0 |"
    )


def torchtitan(job, n):
    return (
        f"[rank0]:[titan] {job.stamp(n)} - root - INFO - \x1b[31mstep: {n:2}  \x1b[32mloss:  7.6  "
        "memory: 66.91GiB(37.51%)  tps: 10,050  tflops: 314.71  mfu: 13.99%\x1b[39m"
    )


def nanogpt(job, n):
    return f"iter {n - 1}: loss 3.2000, time {1000 * job.time(n):.2f}ms, mfu 28.90%"


def bar(title, done, total, seconds):
    minutes, seconds = divmod(int(seconds), 60)
    times = f"{minutes:02}:{seconds:02}<10:00"
    return f"{title}{100 * done // total:3}%|##   | {done}/{total} [{times},  9.99it/s"


def lightning(job, n):
    line = bar("Epoch 0: ", n, 5005, job.ends[n])
    return f"{line}, v_num=1]\r{line}, v_num=1, val_loss=2.1]"


def hugging_face(job, n):
    return bar("", n, 5005, job.ends[n]) + "]{'loss': 1.5, 'learning_rate': 5e-05, 'epoch': 0.02}"


def key_value(job, n):
    return f"ts={1.7e9 + job.ends[n]:.3f} phase=train step={n} loss=nan batch_size=256"


def json_lines(job, n):
    times = {"step_time_ms": 1000 * job.time(n), "data_time_ms": 1000 * job.data(n, job.every)}
    return json.dumps({"timestamp": job.stamp(n, "%Y-%m-%dT%H:%M:%S.%f"), "global_step": n} | times)


TOOLS = {
    write.__name__: write
    for write in (dino, swin, mmcv, mmengine, detectron2, megatron, torchtitan, nanogpt)
    + (lightning, hugging_face, key_value, json_lines)
}


def written(write, job):
    first = 1 if write in (dino, swin, nanogpt) else job.every
    return "".join(write(job, n) + "\n" for n in range(first, job.steps + 1, job.every))


def mlperf(*events):
    """Each event is its second, key, value and metadata."""
    return "".join(
        ":::MLLOG "
        + json.dumps(
            {"time_ms": 1700000000000 + 1000 * at, "key": key, "value": value, "metadata": more}
        )
        + "\n"
        for at, key, value, more in events
    )


def mlperf_epochs(status="success"):
    """Two epochs of 80,000 samples and 40 s each, without the evaluation within the second."""
    return mlperf(
        (0, "global_batch_size", 400, {}),
        (9, "run_start", None, {}),
        (9, "train_samples", 80000, {}),
        (10, "epoch_start", None, {"epoch_num": 1}),
        (50, "epoch_stop", None, {"epoch_num": 1}),
        (50, "epoch_start", None, {"epoch_num": 2}),
        (90, "eval_start", None, {"epoch_num": 2}),
        (97, "eval_stop", None, {"epoch_num": 2}),
        (97, "epoch_stop", None, {"epoch_num": 2}),
        (99, "run_stop", None, {"status": status}),
    )
