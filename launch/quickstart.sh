#!/usr/bin/env bash
# Usage: launch/quickstart.sh [FLAGS OF ddpbench run]
# Installs what is missing, builds build/ddpbench and runs a short benchmark: ResNet-50 on all GPUs,
# or a small model on two CPU ranks. Flags add to or replace those of that benchmark.
set -euo pipefail
# shellcheck source=launch/setup.sh
source "$(dirname -- "$(realpath -- "$0")")/setup.sh"

if [[ ${1:-} =~ ^(-h|--help)$ ]]; then
  print_usage
  exit
fi

set_up benchmark

if [[ $DEVICE == cuda ]]; then
  command=("$ROOT/launch/mpirun.sh" run)
  defaults=("--precision amp" --channels-last "--steps 30")
else
  command=("$BUILD/ddpbench" run)
  defaults=("--np 2" "--workload resnet18" "--batch-size 8" "--image-size 64" "--steps 20")
  # The program would try a GPU that this build cannot use.
  if (($(visible_gpu_count) > 0)); then defaults+=("--device cpu"); fi
fi

for default in "${defaults[@]}"; do
  read -ra words <<<"$default"
  for given in "$@"; do
    if [[ $given =~ ^--(no-)?${words[0]#--}(=|$) ]]; then continue 2; fi
  done
  command+=("${words[@]}")
done

say "running ${command[*]} $*"
exec "${command[@]}" "$@"
