#!/usr/bin/env bash
# Usage: tests/lint.sh [FILE...]
# Checks the format of every source, or of those named, and runs clang-tidy, shellcheck, ruff and
# mypy on them. clang-tidy takes its flags from build/, or from the folder $DDPBENCH_BUILD.
set -euo pipefail
# shellcheck source=launch/setup/common.sh
source "$(dirname -- "$(realpath -- "$0")")/../launch/setup/common.sh"

all_files() {
  find . \( -path './build*' -o -path ./results -o -path ./shared -o -name '.?*' ! -name .ci \) \
    -prune -o -type f -printf '%P\n' | sort
}

files=()
for file in "$@"; do
  if [[ $file =~ ^(-h|--help)$ ]]; then
    print_usage
    exit
  fi
  [[ -f $file ]] || bad_usage "$file: no such file"
  files+=("$(realpath --relative-to="$ROOT" -- "$file")")
done
cd "$ROOT"
(($# > 0)) || mapfile -t files < <(all_files)
for folder in "$CACHE"/venv-*/bin; do PATH+=:$folder; done

failed=()
# check PATTERN COMMAND...: runs the command on the files that match, if there are any.
check() {
  local matching
  mapfile -t matching < <(printf '%s\n' "${files[@]}" | grep -P "$1")
  ((${#matching[@]} == 0)) || "${@:2}" "${matching[@]}" || failed+=("$2")
}

# The sources are laid out by clang-format 14. Other versions break some lines differently.
format=("$(command -v clang-format-14 || echo clang-format)" --dry-run)
if [[ $("${format[0]}" --version) == *"version 14."* ]]; then
  format+=(--Werror)
else
  say "this clang-format is not version 14, so what it finds is only shown"
fi

check '\.(cpp|hpp|cu|cuh)$' "${format[@]}"
check '\.(sh|sh\.in|bash|sbatch)$|^\.ci/run$' shellcheck --external-sources
check '\.py$' ruff check --quiet
check '\.py$' ruff format --quiet --diff
check '^(?!tests/).*\.py$|^tests/tidy\w*\.py$' mypy --no-error-summary
check '\.(cpp|hpp)$' tests/tidy.py --build "$BUILD" --stamps "$CACHE/tidy" --jobs "$(job_count)"

((${#failed[@]} == 0)) || fail "lint failed: ${failed[*]}"
say "lint passed"
