# shellcheck shell=bash disable=SC2034
# The packages of environment.yml, in the cache, for a user who cannot install system packages.

CONDA_TEST_PACKAGES=(gtest gmock clang-format=14 clang-tools=14 shellcheck)

# Shell functions of these names do not reach a script, but the variables that they set do.
find_conda() {
  local tool
  for tool in micromamba mamba conda "${MAMBA_EXE:-}" "${CONDA_EXE:-}"; do
    if command -v "$tool"; then return; fi
  done
  return 1
}

# Creates the environment unless it was completed from the same file, and builds with it from now on.
use_conda() {
  local tool=$1 record=$CONDA/ddpbench-environment.yml create=(env create --quiet)
  [[ ${tool##*/} == conda ]] || create+=(--yes)
  lock_cache
  if [[ $(cat "$record" 2>/dev/null) != "$(cat "$ROOT/environment.yml")" ]]; then
    say "installing environment.yml into $CONDA"
    rm -rf "$CONDA"
    "$tool" "${create[@]}" --prefix "$CONDA" --file "$ROOT/environment.yml" >&2 ||
      fail "$tool could not create the environment. Run this again to retry."
    cp "$ROOT/environment.yml" "$record"
  fi
  if [[ $MODE == tests && ! -e $CONDA/ddpbench-test-tools ]]; then
    "$tool" install --quiet --yes --prefix "$CONDA" --override-channels --channel conda-forge \
      "${CONDA_TEST_PACKAGES[@]}" >&2 || fail "$tool could not install the test tools"
    touch "$CONDA/ddpbench-test-tools"
  fi
  unlock_cache
  # The user's own python3 may have a PyTorch to build against.
  USER_PYTHON=$(command -v python3 || true)
  export PATH=$CONDA/bin:$PATH CC=$CONDA/bin/gcc CXX=$CONDA/bin/g++ CUDAHOSTCXX=$CONDA/bin/g++
  CONDA_EDITION=$(cksum <"$record")
  export CMAKE_PREFIX_PATH=$CONDA PKG_CONFIG_PATH=$CONDA/lib/pkgconfig
}
