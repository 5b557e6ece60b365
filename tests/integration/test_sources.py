"""Rules about the source tree that the compiler does not enforce."""

import re
from collections import defaultdict

from program import REPO

SOURCES = sorted(
    file
    for root in ("harness", "workloads")
    for file in (REPO / root).rglob("*")
    if file.suffix in (".cpp", ".hpp", ".cu", ".cuh")
)
# A folder includes only itself and the folders before it.
ORDER = """
    support report/document config results/schema results/io machine ledger
    analysis/findings analysis/compare analysis/fleet analysis/trend analysis/diagnose
    analysis/predict analysis/profile importers
    report/run report/probes report/compare report/fleet report/trend report/sections
    report/single report/terminal report/export watch
    engine/runtime engine/timing engine/dist/job engine/dist/collectives
    engine/data/codecs engine/data/transforms engine/data/sources engine/data/loader
    engine/data/feed engine/layers engine/optimizers engine/tuned/kernels engine/tuned/layers
    workloads engine/stock engine/tuned/graph engine/studies cli
""".split()
ENGINE_LIBRARIES = r"ATen/|c10/|torch/|cuda|nccl|nvjpeg|nvtx|mpi\.h"


def name_of(source):
    """As an #include writes it."""
    return source.relative_to(REPO).as_posix().removeprefix("harness/")


def level_of(name):
    (level,) = [level for level, folder in enumerate(ORDER) if name.startswith(folder + "/")]
    return level


def includes_of(source):
    return re.findall(r'^#\s*include "(.+)"', source.read_text(), re.M)


def test_no_two_headers_define_one_type():
    """The linker would silently give both the same destructor."""
    homes = defaultdict(list)
    for header in (source for source in SOURCES if source.suffix in (".hpp", ".cuh")):
        for name in re.findall(
            r"^(?:struct|class|enum class) ([\w:]+)[^;<\n]*\{", header.read_text(), re.M
        ):
            homes[name].append(header.name)
    assert "Result" in homes
    assert {name: files for name, files in homes.items() if len(files) > 1} == {}


def test_data_flows_one_way():
    upward = [
        (name_of(source), included)
        for source in SOURCES
        for included in includes_of(source)
        if level_of(included) > level_of(name_of(source))
    ]
    assert upward == []


def test_only_the_engine_needs_libtorch_cuda_or_mpi():
    needy = {
        name_of(source)
        for source in SOURCES
        if re.search(rf'^#\s*include (<({ENGINE_LIBRARIES})|"engine/)', source.read_text(), re.M)
    }
    assert "engine/dist/job/mpi_world.cpp" in needy
    allowed = ("engine/", "workloads/", "cli/measuring/")
    assert [name for name in needy if not name.startswith(allowed)] == []


def test_the_harness_names_no_workload():
    """It asks for a workload's traits. Only two tables of facts may know one by its name."""
    tables = {"results/io/workload_migration.cpp", "machine/gpu_figures.cpp"}
    names = set(re.findall(r"^ +ADD\((\w+)\)", (REPO / "workloads/list.cpp").read_text(), re.M))
    assert {"resnet50", "cifar10", "timed"} <= names
    named = re.compile(rf'"({"|".join(names)}|resnet|timed_)"|(?i:cifar)')
    naming = {
        name_of(source)
        for source in SOURCES
        if source.is_relative_to(REPO / "harness")
        and named.search(re.sub(r"//.*", "", source.read_text()))
    }
    assert naming == tables
