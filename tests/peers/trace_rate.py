"""Reads generated traces of 8 ranks with ddpbench and with Holistic Trace Analysis (HTA).

    pip install HolisticTraceAnalysis==0.5.0 psutil pyyaml
    python tests/peers/trace_rate.py [--megabytes 1000] [--gzip]

Both tools get the same files and all cores. HTA loads them and gives each rank's idle and compute
time, which must agree with ddpbench's. Memory is the peak of all of a tool's processes together,
with shared pages counted once. The exit code is 1 unless ddpbench is 10 times as fast, by the clock
and by CPU time, in a tenth of the memory. DDPBENCH_BUILD must name a build that only reads, because
LibTorch alone takes more memory than that.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from fake_traces import Job
from program import PROGRAM, read_result

RANKS, LAYERS, TARGET = 8, 300, 10
PEER = """
import sys
from hta.trace_analysis import TraceAnalysis
analysis = TraceAnalysis(trace_dir=sys.argv[1], include_last_profiler_step=True)
analysis.get_temporal_breakdown(visualize=False).to_json(sys.argv[2], orient="records")
"""


def layer(job):
    """About the mix of entries in a real trace of ResNet-50: four operators to a kernel."""
    with job.range("aten::conv2d", "cpu_op"), job.range("aten::convolution", "cpu_op"):
        with job.range("aten::empty", "cpu_op"):
            job.python(0.002)
        for rank in job.ranks:
            rank.call("cudaStreamIsCapturing", 0.001)
        job.operator("aten::cudnn_convolution", 0.1)


def write_traces(folder, megabytes, packed):
    job, size = Job(RANKS), 0
    while size < megabytes * 1e6:
        before = len(job.ranks[0].entries)
        for _ in job.steps(1, first=before):
            job.load([1] * (RANKS - 1) + [20])
            for _ in range(LAYERS):
                layer(job)
            for number in range(1, LAYERS + 1):
                with job.backward_node():
                    layer(job)
                    if number % 60 == 0:
                        job.collective(2)
            job.wait()
            job.optimizer(1)
            job.synchronise()
        size += RANKS * sum(len(entry) + 2 for entry in job.ranks[0].entries[before:])
    job.write(folder, packed=packed)


def memory_of(process):
    total = 0
    with suppress(psutil.Error):
        for each in [process, *process.children(recursive=True)]:
            with suppress(psutil.Error):
                total += each.memory_full_info().pss
    return total


def measure(command):
    began, peak = time.perf_counter(), 0
    child = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    process = psutil.Process(child.pid)
    while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
        peak = max(peak, memory_of(process))
        time.sleep(min(0.25, 0.01 + (time.perf_counter() - began) / 50))
    seconds, (_, status, usage) = time.perf_counter() - began, ended
    assert status == 0, f"{command[0]} failed"
    # The kernel knows the exact peak of the largest process, which sampling may miss.
    peak = max(peak, 1024 * usage.ru_maxrss)
    return {"seconds": seconds, "CPU seconds": usage.ru_utime + usage.ru_stime, "MiB": peak / 2**20}


def check_agreement(ours, theirs):
    assert len(ours) == len(theirs) == RANKS
    for row in theirs:
        for part in ("idle", "compute"):
            own, peer = ours[row["rank"]][f"{part}_ms"], row[f"{part}_time(us)"] / 1000
            # HTA rounds every event to whole microseconds.
            assert abs(own - peer) < 0.02 * ours[row["rank"]]["span_ms"], (part, own, peer)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--megabytes", type=float, default=1000, help="of all ranks, unpacked")
    parser.add_argument("--gzip", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        traces, out, table = (Path(name) / each for each in ("traces", "out", "hta.json"))
        # In a process of its own: a child's peak memory starts from that of its parent.
        if (writer := os.fork()) == 0:
            write_traces(traces, options.megabytes, options.gzip)
            os._exit(0)
        assert os.waitpid(writer, 0)[1] == 0
        ours = measure([PROGRAM, "import", traces, "--out", out])
        theirs = measure([sys.executable, "-c", PEER, traces, table])
        check_agreement(read_result(out)["traced"]["ranks"], json.loads(table.read_text()))
    print(f"{RANKS} ranks, {options.megabytes:g} MB, {os.cpu_count()} cores")
    print(f"{'':12}{'ddpbench':>10}{'HTA':>10}{'ratio':>8}")
    for key in ours:
        print(f"{key:12}{ours[key]:10.2f}{theirs[key]:10.2f}{theirs[key] / ours[key]:8.1f}")
    return 0 if all(theirs[key] >= TARGET * ours[key] for key in ours) else 1


if __name__ == "__main__":
    sys.exit(main())
