# shellcheck shell=bash disable=SC2034
# Decides between GPU and CPU, and runs CMake.

toolkit_advice() {
  local cuda=$TORCH_CUDA
  [[ $cuda != none ]] || cuda=13.0
  printf '%s' "no usable CUDA ${cuda%%.*} toolkit (nvcc) was found${CUDA_HOME:+ in CUDA_HOME=$CUDA_HOME}. "
  printf '%s' "For GPUs, install cuda-toolkit-${cuda/./-} from NVIDIA's package repository or set "
  printf '%s' "CUDA_HOME, and run this again (see docs/install.md)."
  if [[ $cuda == 13.* ]] && find_nvcc 12 >/dev/null; then
    printf '%s' " DDPBENCH_TORCH=cu128 uses the CUDA 12 toolkit that is here."
  fi
}

# Prints why this build cannot use a GPU, if it cannot.
obstacle_to_gpu() {
  if [[ -z $NVCC ]]; then
    toolkit_advice
  elif (($(visible_gpu_count) == 0)); then
    echo "no NVIDIA GPU is visible. The CUDA code is compiled all the same."
  elif ! driver_runs "$TORCH_CUDA"; then
    echo "CUDA $TORCH_CUDA needs driver $(oldest_driver_for "$TORCH_CUDA") or later, and this is" \
      "$(driver_major). Update the driver${DDPBENCH_TORCH:+, or unset DDPBENCH_TORCH}."
  elif ! has_code_for_gpus "$TORCH_TARGETS"; then
    echo "LibTorch's CUDA $TORCH_CUDA build has no code for this GPU. A V100 needs" \
      "DDPBENCH_TORCH=cu128, and an older GPU cu126. A new GPU needs a newer PyTorch and driver 580."
  fi
}

# Sets NVCC (empty without a toolkit that matches LibTorch) and DEVICE ("cuda" or "cpu").
choose_device() {
  local obstacle
  NVCC=$(find_nvcc "$TORCH_CUDA" nvcc_compiles) || NVCC=
  if [[ -z $NVCC ]] && wants_nvcc; then NVCC=$(fetch_nvcc "$TORCH_CUDA") || NVCC=; fi
  obstacle=$(obstacle_to_gpu)
  DEVICE=cuda
  if [[ -n $obstacle ]]; then
    DEVICE=cpu
    say "everything runs on the CPU: $obstacle"
  fi
}

# Installing LibTorch keeps one core busy for minutes. Meanwhile the others compile the libraries
# that do not need it. The real build reuses them, and reports any error.
start_early_build() {
  [[ ! -e $BUILD/build.ninja ]] || return 0
  (
    unlock_cache
    cmake -S "$ROOT" -B "$BUILD" -G Ninja -DDDPBENCH_READER_ONLY=ON &&
      exec nice ninja -C "$BUILD" -j "$(job_count)" ddpbench_importers ddpbench_report
  ) >/dev/null 2>&1 &
  EARLY_BUILD=$!
  trap 'kill "$EARLY_BUILD" 2>/dev/null || true' EXIT
}

finish_early_build() {
  [[ -v EARLY_BUILD ]] || return 0
  wait "$EARLY_BUILD" || true
  trap - EXIT
}

# CMake remembers what it found for one compiler or LibTorch, so other choices start it afresh.
build_with() {
  local choices options=() targets=(--target ddpbench) record=$BUILD/setup-choices.txt
  finish_early_build
  choices=$(printf '%s\n' "$ROOT" "$BUILD" "${TORCH_VERSION:-}" "${TORCH_CUDA:-}" "$@" \
    ${CXX:+"$CXX"} "${CONDA_EDITION:-}")
  if [[ $choices != "$(cat "$record" 2>/dev/null)" ]]; then
    rm -rf "$record" "$BUILD/CMakeCache.txt" "$BUILD/CMakeFiles"
  fi
  if [[ $MODE == tests ]]; then
    # This adds targets and changes no flag, so nothing that is already built is compiled again.
    options=(-DDDPBENCH_TESTS=ON)
    targets=()
  fi
  cmake -S "$ROOT" -B "$BUILD" -G Ninja --log-level=WARNING "$@" "${options[@]}" >&2 ||
    fail "CMake could not configure the build"
  echo "$choices" >"$record"
  cmake --build "$BUILD" --parallel "$(job_count)" "${targets[@]}" >&2 || fail "the build failed"
  say "built $BUILD/ddpbench"
}

build_benchmark() {
  local cuda=(-DDDPBENCH_CUDA=OFF)
  [[ -z $NVCC ]] || cuda=(-DDDPBENCH_CUDA=ON "-DCMAKE_CUDA_COMPILER=$NVCC")
  [[ -z $NVJPEG_DIR ]] || cuda+=("-DDDPBENCH_NVJPEG_DIR=$NVJPEG_DIR")
  build_with -DDDPBENCH_READER_ONLY=OFF "-DDDPBENCH_TORCH_DIR=$TORCH_DIR" "${cuda[@]}"
}
