#!/usr/bin/env bash
# Usage: tests/run.sh [--long] [--no-lint]
# Installs what is missing, builds everything, and runs the tests and the linters.
#   --long     also the slow tests
#   --no-lint  not the linters
set -euo pipefail
# shellcheck source=launch/setup.sh
source "$(dirname -- "$(realpath -- "$0")")/../launch/setup.sh"

long=false
lint=true
for argument in "$@"; do
  case $argument in
    --long) long=true ;;
    --no-lint) lint=false ;;
    -h | --help)
      print_usage
      exit
      ;;
    *) bad_usage "unknown argument '$argument'; see $0 --help" ;;
  esac
done

unset PYTHONDONTWRITEBYTECODE # Or every import of PyTorch would compile it again.
set_up tests
if $long; then install_long_test_tools; fi
cd "$ROOT"
export DDPBENCH_BUILD=$BUILD DDPBENCH_CACHE=$CACHE PATH=$VENV/bin:$PATH

export DDPBENCH_READER=$BUILD/ddpbench-reader
cores=$(env -u OMP_NUM_THREADS nproc)
workers=$((cores < 4 ? 2 * cores : 8))
alone='quiet and not long'
labels=(--label-exclude long)
if $long; then alone='quiet or long' labels=(); fi

# The linters run beside the tests, but only on cores that would otherwise be idle.
if $lint; then
  idle=(chrt --idle 0)
  "${idle[@]}" true 2>/dev/null || idle=(nice -n 19)
  exec {lint_output}< <("${idle[@]}" tests/lint.sh 2>&1)
  lint_process=$!
fi

# stage NAME COMMAND...: every stage runs, so that one pass shows all that is wrong.
failed=()
stage() {
  "${@:2}" || failed+=("$1")
  say "$1 ended after $SECONDS s"
}

finish_lint() {
  cat <&"$lint_output"
  wait "$lint_process"
}

say "the build ended after $SECONDS s"
stage ctest ctest --test-dir "$BUILD" --parallel "$cores" --output-on-failure --no-tests=error \
  --timeout 900 "${labels[@]}"
# These tests share the cores, so their threads and ranks must not spin while they wait.
stage pytest env OMP_WAIT_POLICY=passive OMPI_MCA_mpi_yield_when_idle=1 \
  "$VENV/bin/python" -m pytest -m 'not quiet and not long' -n "$workers" --dist loadfile
stage pytest-quiet "$VENV/bin/python" -m pytest -m "$alone"
if $lint; then stage lint finish_lint; fi
((${#failed[@]} == 0)) || fail "failed: ${failed[*]}"
say "all tests passed"
