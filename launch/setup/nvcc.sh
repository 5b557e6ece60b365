# shellcheck shell=bash
# Fetches a CUDA compiler into the cache, for a machine that has a driver but no matching toolkit.

# Python that prints the folder with a wheel's bin/nvcc, or fails.
FIND_NVCC='
import pathlib, sys
print(next(nvcc.parents[1] for folder in sys.path
           for nvcc in pathlib.Path(folder).glob("nvidia/*/bin/nvcc")))
'

nvcc_from_wheels() {
  local venv=$CACHE/venv-nvcc-$1 toolkit
  ensure_installed "$venv" nvcc "$FIND_NVCC" "cuda-toolkit[nvcc,crt,nvvm,cccl,cudart]==$1.*" >&2
  toolkit=$(python_at_root "$venv/bin/python" -c "$FIND_NVCC")
  # nvcc and CMake look for these two names, and a wheel cannot hold links.
  ln -sfn lib "$toolkit/lib64"
  ln -sf "libcudart.so.${1%%.*}" "$toolkit/lib/libcudart.so"
  echo "$toolkit/bin/nvcc"
}

# py-rattler installs conda packages, so the user needs no conda.
nvcc_from_conda() {
  local prefix=$CACHE/nvcc-$1 venv=$CACHE/venv-rattler
  if [[ ! -e $prefix/ddpbench-complete ]]; then
    ensure_installed "$venv" rattler 'import rattler' 'py-rattler>=0.22' >&2
    say "installing nvcc into $prefix"
    rm -rf "$prefix"
    printf '\ndependencies:\n  - cuda-version=%s\n  - %s\n  - %s\n  - %s\n' "$1" \
      cuda-nvcc-impl cuda-cudart-dev cuda-cccl >"$prefix.yml"
    "$venv/bin/python" "$ROOT/cmake/fetch_libraries.py" "$prefix.yml" "$prefix" >&2 ||
      fail "could not fetch nvcc from conda-forge. Run this again to retry."
    touch "$prefix/ddpbench-complete"
  fi
  echo "$prefix/bin/nvcc"
}

# Prints an nvcc for CUDA version $1. Before CUDA 13, NVIDIA's wheels have only a part of it.
fetch_nvcc() (
  lock_cache
  if ((${1%%.*} >= 13)); then nvcc_from_wheels "$1"; else nvcc_from_conda "$1"; fi
)

# A login node has no driver. There a toolkit or DDPBENCH_TORCH shows that the build is for GPUs.
wants_nvcc() {
  [[ $TORCH_CUDA != none ]] && { [[ -n $(driver_major)${DDPBENCH_TORCH:-} ]] || has_a_toolkit; }
}
