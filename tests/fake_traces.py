"""Writes profiler traces of a simulated job, in the layout of PyTorch's own.

Each rank has a host that launches work and a GPU that runs it in order, so the host may run ahead.
A collective ends on all its ranks at once, a fixed time after the last has arrived. Times are
milliseconds: one number for all ranks, or a list with one per rank.
"""

import gzip
import json
from contextlib import contextmanager, nullcontext

LOADER = "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__"
MATRIX_KERNEL = "sm90_xmma_fprop_implicit_gemm_f16f16_f16f32_f32_nhwckrsc_nhwc_tilesize128x128x64"
PLAIN_KERNEL = (
    "void at::native::vectorized_elementwise_kernel<4, at::native::CUDAFunctor_add<float>, "
    "std::array<char*, 3ul> >(int, at::native::CUDAFunctor_add<float>, std::array<char*, 3ul>)"
)
KERNEL_FACTS = (
    '"queued": 0, "context": 1, "registers per thread": 32, "shared memory": 0, '
    '"blocks per SM": 4.740741, "grid": [512, 1, 1], "block": [128, 1, 1]'
)
OLD_CATEGORIES = {"cpu_op": "Operator", "user_annotation": "Operator"}
OLD_CATEGORIES |= {"cuda_runtime": "Runtime", "kernel": "Kernel"}
MAIN, AUTOGRAD, COMPUTE_STREAM, NCCL_STREAM = 100, 101, 7, 16


class Rank:
    def __init__(self, number, old):
        self.number, self.old, self.entries, self.thread = number, old, [], MAIN
        self.host = self.compute = self.nccl = 0.0
        # No two hosts share a clock.
        self.origin_us = (1_623_142_623_000_000 if old else 7_664_045_000_000) + 777_000 * number

    def time(self, ms):
        return (
            self.origin_us + round(1000 * ms) if self.old else f"{self.origin_us + 1000 * ms:.3f}"
        )

    def add(self, category, name, begin, end, facts='"Record function id": 0', stream=None):
        process, thread = (832, self.thread) if stream is None else (0, stream)
        length = (
            round(1000 * end) - round(1000 * begin) if self.old else f"{1000 * (end - begin):.3f}"
        )
        if self.old:
            category = OLD_CATEGORIES[category]
            thread = f'"{thread}"' if stream is None else f'"stream {stream}"'
        self.entries.append(
            f'  {{\n    "ph": "X", "cat": "{category}", "name": "{name}", "pid": {process}, '
            f'"tid": {thread},\n    "ts": {self.time(begin)}, "dur": {length},\n    "args": {{\n'
            f'      "External id": {len(self.entries) + 1}, {facts}\n'
            "    }\n  }"
        )

    def arrow(self, end, link, ms):
        self.entries.append(
            f'  {{\n    "ph": "{end}", "id": {link}, "pid": 832, "tid": {self.thread}, '
            f'"ts": {self.time(ms)},\n    "cat": "ac2g", "name": "ac2g", "bp": "e"\n  }}'
        )

    def call(self, name, ms):
        """A call to CUDA. Returns what links it to its kernel."""
        link = len(self.entries) + 1
        self.add("cuda_runtime", name, self.host, self.host + ms, f'"correlation": {link}')
        self.arrow("f", link, self.host)
        self.host += ms
        return link

    def kernel(self, name, link, begin, end, stream, facts=KERNEL_FACTS):
        facts = f'"device": 0, "stream": {stream}, "correlation": {link}, {facts}'
        self.add("kernel", name, begin, end, facts, stream)
        self.arrow("s", link, begin)


class Job:
    def __init__(self, ranks=1, old=False):
        """`old` gives the format of PyTorch 1.9."""
        self.ranks, self.old = [Rank(number, old) for number in range(ranks)], old

    def each(self, ms):
        return zip(self.ranks, ms if isinstance(ms, list) else [ms] * len(self.ranks), strict=True)

    @contextmanager
    def range(self, name, category="user_annotation"):
        begins = [rank.host for rank in self.ranks]
        yield
        for rank, begin in self.each(begins):
            rank.add(category, name, begin, rank.host)

    def python(self, ms):
        for rank, own in self.each(ms):
            rank.host += own

    def load(self, ms):
        with self.range(LOADER):
            self.python(ms)

    def operator(self, name, gpu_ms, host_ms=0.01, kernel=PLAIN_KERNEL):
        with self.range(name, "cpu_op"):
            self.python(host_ms)
            for rank, own in self.each(gpu_ms):
                link = rank.call("cudaLaunchKernel", 0.005)
                begin = max(rank.host, rank.compute)
                rank.compute = begin + own
                rank.kernel(kernel, link, begin, rank.compute, COMPUTE_STREAM)

    def collective(self, ms, name="AllReduce", groups=None, blocking=False):
        """Runs beside compute until `wait`, or on the compute stream if it is `blocking`."""
        with self.range("c10d::" + name.lower(), "cpu_op"):
            links = [rank.call("cudaLaunchKernelExC", 0.005) for rank in self.ranks]
        begins = [max(rank.host, rank.compute, rank.nccl) for rank in self.ranks]
        for number, members in enumerate(groups or [range(len(self.ranks))]):
            end = max(begins[r] for r in members) + (ms[number] if groups else ms)
            facts = f'"Collective name": "{name.lower()}", "In msg nelems": 1000, "dtype": "Half", '
            facts += f'"Process Group Name": "{number}"'
            for r in members:
                self.ranks[r].nccl = end
                self.ranks[r].kernel(
                    f"nccl{'' if self.old else 'Dev'}Kernel_{name}_RING_LL(ncclDevComm*)",
                    *(links[r], begins[r], end, COMPUTE_STREAM if blocking else NCCL_STREAM),
                    KERNEL_FACTS if self.old else facts,
                )
        if blocking:
            self.wait()

    def wait(self):
        for rank in self.ranks:
            rank.compute = max(rank.compute, rank.nccl)

    def synchronise(self):
        with self.range("aten::item", "cpu_op"):
            for rank in self.ranks:
                rank.call("cudaStreamSynchronize", max(0.001, rank.compute - rank.host))

    @contextmanager
    def backward_node(self):
        prefix = "" if self.old else "autograd::engine::evaluate_function: "
        for rank in self.ranks:
            rank.thread = AUTOGRAD
        with self.range(prefix + "MmBackward0", "cpu_op"):
            yield
        for rank in self.ranks:
            rank.thread = MAIN

    def forward(self, ms, host_ms=0.01):
        self.operator("aten::mm", ms, host_ms, MATRIX_KERNEL)

    def backward(self, ms, transfer_ms=None, **collective):
        """Two halves, each followed by a bucket of gradients."""
        for _ in range(2):
            with self.backward_node():
                self.operator("aten::mm", ms / 2, kernel=MATRIX_KERNEL)
                if transfer_ms:
                    self.collective(transfer_ms, **collective)
        self.wait()

    def optimizer(self, ms):
        with self.range("Optimizer.step#SGD.step"):
            self.operator("aten::add_", ms)

    def steps(self, count, marked=True, first=5):
        for number in range(first, first + count):
            with self.range(f"ProfilerStep#{number}") if marked else nullcontext():
                yield number - first

    def text(self, rank):
        header = {"schemaVersion": 1, "deviceProperties": [{"id": 0, "name": "Made-up GPU"}]}
        if len(self.ranks) > 1:
            header["distributedInfo"] = {"backend": "nccl", "rank": rank}
            header["distributedInfo"]["world_size"] = len(self.ranks)
        entries = ",\n".join(self.ranks[rank].entries)
        return f'{json.dumps(header)[:-1]},\n  "traceEvents": [\n{entries}\n  ]\n}}'

    def write(self, folder, ranks=None, packed=False, name="worker"):
        folder.mkdir(exist_ok=True)
        for rank in range(len(self.ranks)) if ranks is None else ranks:
            data = self.text(rank).encode()
            file = folder / f"{name}{rank}.pt.trace.json{'.gz' if packed else ''}"
            file.write_bytes(gzip.compress(data, 1) if packed else data)
        return folder
