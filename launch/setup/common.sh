# shellcheck shell=bash disable=SC2034
# Folders and messages that all the scripts share.

ROOT=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/../.." && pwd -P)
CACHE=$(realpath -m -- "${DDPBENCH_CACHE:-${XDG_CACHE_HOME:-${HOME:-/tmp}/.cache}/ddpbench}")
CONDA=$CACHE/conda
BUILD=$ROOT/build
# A pip installation is built in the cache.
if [[ -e $ROOT/engine-name.txt ]]; then BUILD=$CACHE/engines/$(cat "$ROOT/engine-name.txt"); fi
BUILD=$(realpath -m -- "${DDPBENCH_BUILD:-$BUILD}")

say() { printf 'ddpbench: %s\n' "$*" >&2; }

fail() {
  say "$@"
  exit 1
}

bad_usage() {
  say "$@"
  exit 2
}

# Several checkouts share the cache. Some network file systems have no locks.
lock_cache() {
  mkdir -p "$CACHE" || fail "cannot create $CACHE; set DDPBENCH_CACHE to another folder"
  exec {CACHE_LOCK}>"$CACHE/setup.lock"
  flock "$CACHE_LOCK" || true
}

unlock_cache() { exec {CACHE_LOCK}>&-; }

# The file within LibTorch's folder $1 that holds its version. It has moved between releases.
version_header_of() {
  local header=include/torch/headeronly/version.h
  [[ -e $1/$header ]] || header=include/torch/csrc/api/include/torch/version.h
  echo "$header"
}

# Prints the comment that opens the running script.
print_usage() { sed -n '2,/^[^#]/s/^# \?//p' "$0"; }

# What this process may still allocate: the machine's available memory, or its container's limit.
available_mib() {
  local mib file limit
  mib=$(awk '/^MemAvailable:/ { print int($2 / 1024) }' /proc/meminfo)
  for file in /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes; do
    limit=$(cat "$file" 2>/dev/null) || continue
    if [[ $limit =~ ^[0-9]+$ ]] && ((limit >> 20 < mib)); then mib=$((limit >> 20)); fi
  done
  echo "$mib"
}

# How many compilers may run at once. One that reads LibTorch's headers is allowed 3 GiB.
job_count() {
  local cores fitting
  cores=$(env -u OMP_NUM_THREADS nproc)
  fitting=$(($(available_mib) / 3072))
  echo "${CMAKE_BUILD_PARALLEL_LEVEL:-$((fitting < 1 ? 1 : fitting < cores ? fitting : cores))}"
}
