#!/usr/bin/env bash
# Usage: keep_warnings.sh COMPILER ARGUMENTS...
# Compiles, and keeps a copy of the compiler's messages in OBJECT.messages. The tests fail on any
# warning in those files, so they need no second build with -Werror.
set -uo pipefail

previous=
for word in "$@"; do
  if [[ $previous == -o ]]; then messages=$word.messages; fi
  previous=$word
done
"$@" 2>&1 | tee "$messages" >&2
