#!/usr/bin/env bash
# Usage: [NP=RANKS] launch/mpirun.sh COMMAND [FLAGS]
# Runs a ddpbench command under Open MPI with one rank for each visible GPU, or one rank without.
# Each rank is bound to its share of the cores, near its GPU.
set -euo pipefail
here=$(dirname -- "$(realpath -- "$0")")
# shellcheck source=launch/setup/common.sh
source "$here/setup/common.sh"
# shellcheck source=launch/setup/cuda.sh
source "$here/setup/cuda.sh"

case ${1:-} in
  -h | --help)
    print_usage
    exit
    ;;
  '' | -*) bad_usage "name a command first, as in: $0 run --precision amp" ;;
esac

gpus=$(visible_gpu_count)
ranks=${NP:-$((gpus > 0 ? gpus : 1))}
[[ $ranks =~ ^[1-9][0-9]*$ ]] || bad_usage "NP must be a positive whole number, not '$ranks'"
[[ -x $BUILD/ddpbench ]] || fail "$BUILD/ddpbench is missing; launch/setup.sh builds it"

# Open MPI's own binding can leave a rank one core for all its loader threads.
options=(-np "$ranks" --bind-to none --oversubscribe)
if (($(id -u) == 0)); then options+=(--allow-run-as-root); fi

# mpirun hides the terminal from its ranks, which would then print progress as plain lines.
if [[ -t 2 ]]; then export DDPBENCH_TERMINAL=1; fi

command=("$1")
if [[ $1 != machine ]]; then command+=(--bind-cores); fi

exec mpirun "${options[@]}" "$BUILD/ddpbench" "${command[@]}" "${@:2}"
