"""The tuned engine on a GPU: its kernels, also under compute-sanitizer, and its speed."""

import program
import tuned_rate

TESTS = program.BUILD / "fused_gpu_tests"
SMALL = "--gtest_filter=*Kernel*-*FullSize*"


def verdict(name, *command):
    done = program.execute(*command, "--gtest_brief=1")
    print(done.stdout, done.stderr)
    return name, done.stdout.strip().splitlines()[-1].strip("= "), done.returncode == 0


def kernels(folder, photos):
    yield verdict("fused kernels and layers", TESTS)


def sanitizer(folder, photos):
    # The sanitizer sees a tensor's bounds only when each has an allocation of its own.
    start = ["env", "PYTORCH_NO_CUDA_MEMORY_CACHING=1", "compute-sanitizer", "--error-exitcode", 9]
    for tool in ("memcheck", "racecheck", "synccheck"):
        # Limited to our kernels, racecheck 13.0 crashes in cuBLAS's.
        ours = [] if tool == "racecheck" else ["--kernel-name", "kns=ddpbench"]
        yield verdict(f"fused kernels, {tool}", *start, "--tool", tool, *ours, TESTS, SMALL)


def tuned_speed(folder, photos):
    for batch, mode in tuned_rate.PEERS.items():
        peer, tuned, stock = tuned_rate.measure(folder, batch)
        ratio = tuned["images_per_s"] / peer
        figure = f"{tuned['images_per_s']:.0f} / {peer:.0f} images/s = {ratio:.3f}"
        yield f"tuned / PyTorch {mode}, {batch}", figure, ratio >= 1.2
        yield "  stock", f"{stock['images_per_s']:.0f} images/s", None
        yield "  ready to measure", f"{tuned['ready_s']:.1f} s", tuned["ready_s"] < 20
        for memory in ("allocated_mib", "reserved_mib"):
            figure = f"{tuned[memory]:.0f}, stock {stock[memory]:.0f}"
            yield f"  {memory}", figure, tuned[memory] <= stock[memory]
