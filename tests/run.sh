#!/usr/bin/env bash
# Usage: tests/run.sh [--long] [--no-lint]
# Installs what is missing, builds everything, and runs the tests and the linters.
#   --long     also the tests that take minutes
#   --no-lint  not the linters
set -euo pipefail
# shellcheck source=launch/setup.sh
source "$(dirname -- "$(realpath -- "$0")")/../launch/setup.sh"

selection=()
lint=true
for argument in "$@"; do
  case $argument in
    --long) selection=(-m 'long or not long') ;;
    --no-lint) lint=false ;;
    -h | --help)
      print_usage
      exit
      ;;
    *) bad_usage "unknown argument '$argument'; see $0 --help" ;;
  esac
done

set_up tests
if ((${#selection[@]} > 0)); then install_long_test_tools; fi
cd "$ROOT"
export DDPBENCH_BUILD=$BUILD DDPBENCH_CACHE=$CACHE PATH=$VENV/bin:$PATH

# Every stage runs, so that one pass shows all that is wrong.
failed=()
ctest --test-dir "$BUILD" --output-on-failure --no-tests=error --timeout 900 || failed+=(ctest)
"$VENV/bin/python" -m pytest "${selection[@]}" tests/integration tests/peers || failed+=(pytest)
if $lint; then tests/lint.sh || failed+=(lint); fi
((${#failed[@]} == 0)) || fail "failed: ${failed[*]}"
say "all tests passed"
