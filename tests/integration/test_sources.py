"""Rules about the source tree that the compiler does not enforce."""

import re
from collections import defaultdict

from program import REPO

HEADERS = sorted([*REPO.glob("harness/*/*.hpp"), *REPO.glob("workloads/*.hpp")])
# A folder includes only folders before it.
ORDER = (
    "support config results analysis importers report runtime kernels timing machine dist data "
    "layers fused workloads train studies cli"
).split()


def test_no_two_headers_define_one_type():
    """The linker would silently give both the same destructor."""
    homes = defaultdict(list)
    for header in HEADERS:
        for name in re.findall(
            r"^(?:struct|class|enum class) ([\w:]+)[^;\n]*\{", header.read_text(), re.M
        ):
            homes[name].append(header.name)
    assert "Result" in homes
    assert {name: files for name, files in homes.items() if len(files) > 1} == {}


def test_data_flows_one_way():
    sources = [*HEADERS, *REPO.glob("harness/*/*.cpp"), *REPO.glob("workloads/*.cpp")]
    upward = [
        (source.name, folder)
        for source in sources
        for folder in re.findall(r'^#include "(\w+)/', source.read_text(), re.M)
        if ORDER.index(folder) > ORDER.index(source.parent.name)
    ]
    assert upward == []
