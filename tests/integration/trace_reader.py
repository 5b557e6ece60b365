"""A build without RapidJSON refuses traces."""

import pytest
from program import ddpbench

needs_trace_reader = pytest.mark.skipif(
    "rapidjson" not in ddpbench("--version").stdout, reason="this build lacks RapidJSON"
)
