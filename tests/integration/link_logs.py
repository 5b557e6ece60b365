"""The output of nccl-tests and of nvidia-smi topo -m, made from known figures."""

MIB = 1 << 20
SIZES = tuple(8 * 4**power for power in range(13))

NCCL_NOTES = """NCCL version 2.22.3+cuda12.5
a:1:2 [0] NCCL INFO NCCL_P2P_DISABLE set by environment to 1.
a:1:2 [0] NCCL INFO NCCL_IB_HCA set by environment to mlx5_0,mlx5_1
a:1:2 [0] NCCL INFO Using network IB
a:1:2 [0] NCCL INFO Channel 00/0 : 1[1] -> 2[0] [send] via NET/IB/3/GDRDMA
"""

TOPOLOGY = """\t\x1b[4mGPU0\tGPU1\tGPU2\tGPU3\tmlx5_0\tCPU Affinity\tNUMA Affinity\x1b[0m
GPU0\t X \tNV2\tSYS\tSYS\tPXB\t0-7,16-23\t0
GPU1\tNV2\t X \tSYS\tSYS\tNODE\t0-7,16-23\t0
GPU2\tSYS\tSYS\t X \tPHB\tSYS\t8-15\t1
GPU3\tSYS\tSYS\tPHB\t X \tSYS\t8-15\t1
mlx5_0\tPXB\tNODE\tSYS\tSYS\t X\t\t

Legend:

  X    = Self
"""


def nccl_log(
    gb_per_s, *, ranks=4, hosts=("a",), groups=1, sizes=SIZES, latency_us=20, notes="", wrong=0
):
    """An all-reduce within each of `groups` groups of `ranks` ranks."""
    lines = ["# nThread 1 nGpus 1 minBytes 8 maxBytes 8 step: 4(factor) iters: 20 validation: 1"]
    for rank in range(ranks * groups):
        host = hosts[rank * len(hosts) // (ranks * groups)]
        lines.append(
            f"#  Rank {rank:2} Group {rank % groups:2} Pid 7 on {host} device  0 [0x10] A GPU"
        )
    lines.append(notes + "#  size  count  type  redop  root  time  algbw  busbw  #wrong")
    factor = 2 * (ranks - 1) / ranks
    for size in sizes:
        time_us = latency_us + factor * size / gb_per_s / 1000
        algbw = size / time_us / 1000
        figures = f"{time_us:8.1f} {algbw:7.2f} {algbw * factor:7.2f} {wrong:6}"
        lines.append(f"{size:12} {size // 4:12}  float  sum  -1 {figures} {figures}")
    lines.append(f"# Out of bounds values : {wrong} {'FAILED' if wrong else 'OK'}")
    return "\n".join([*lines, "# Avg bus bandwidth    : 1.0", ""])
