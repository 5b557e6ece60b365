"""The tuned engine on a GPU: its kernels, also under compute-sanitizer, and its speed."""

import program
import tuned_rate

TESTS = program.BUILD / "fused_gpu_tests"
# Every kernel of ours, in both types. The sanitizer would take minutes over the libraries' kernels.
SANITIZED = ["--kernel-name", "kns=ddpbench", "--error-exitcode", 9]
SMALL = "--gtest_filter=*Kernel*-*FullSize*"


def kernels(folder, photos):
    commands = {"fused kernels and layers": [TESTS]}
    for tool in ("memcheck", "racecheck", "synccheck"):
        commands[f"  {tool}"] = ["compute-sanitizer", "--tool", tool, *SANITIZED, TESTS, SMALL]
    # The sanitizer sees a tensor's bounds only when each has an allocation of its own.
    uncached = ["env", "PYTORCH_NO_CUDA_MEMORY_CACHING=1"]
    started = {
        name: program.start(*(uncached if "memcheck" in name else []), *command, "--gtest_brief=1")
        for name, command in commands.items()
    }
    for name, process in started.items():
        output = "".join(process.communicate())
        print(output)
        yield name, output.strip().splitlines()[-1].strip("= "), process.returncode == 0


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
