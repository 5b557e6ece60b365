#!/usr/bin/env bash
# Usage: [NP=RANKS] [NNODES=N NODE_RANK=I MASTER_ADDR=HOST] launch/torchrun.sh COMMAND [FLAGS]
# Runs a ddpbench command under torchrun with one rank for each visible GPU, or one rank without.
# Each rank is bound to its share of the cores, near its GPU. For several hosts, run it on each.
#   NP           the number of ranks on this host
#   NNODES       the number of hosts
#   NODE_RANK    this host's number, from 0; host 0 writes the result
#   MASTER_ADDR  host 0's name or address
#   MASTER_PORT  a free port there; by default 29500
set -euo pipefail
here=$(dirname -- "$(realpath -- "$0")")
# shellcheck source=launch/setup/common.sh
source "$here/setup/common.sh"
# shellcheck source=launch/setup/cuda.sh
source "$here/setup/cuda.sh"
# shellcheck source=launch/setup/ranks.sh
source "$here/setup/ranks.sh"

plan_ranks "$@"

hosts=${NNODES:-1}
require_count NNODES "$hosts"
options=(--no-python --nproc-per-node "$RANKS")
if ((hosts == 1)); then
  options+=(--standalone --local-addr 127.0.0.1)
else
  if [[ ! ${NODE_RANK:-} =~ ^(0|[1-9][0-9]*)$ ]] || ((NODE_RANK >= hosts)); then
    bad_usage "NODE_RANK must be from 0 to $((hosts - 1)), not '${NODE_RANK:-}'"
  fi
  [[ -n ${MASTER_ADDR:-} ]] || bad_usage "MASTER_ADDR must name the host whose NODE_RANK is 0"
  options+=(--nnodes "$hosts" --node-rank "$NODE_RANK" --master-addr "$MASTER_ADDR"
    --master-port "${MASTER_PORT:-29500}")
fi

for folder in "$CACHE"/venv-cu*/bin; do PATH+=:$folder; done
command -v torchrun >/dev/null || fail "torchrun is not on PATH; it comes with PyTorch"

# By default SIGUSR1 would kill torchrun, and its store with it.
export PET_SIGNALS_TO_HANDLE=${PET_SIGNALS_TO_HANDLE:-SIGTERM,SIGINT,SIGHUP,SIGQUIT,SIGUSR1}

exec torchrun "${options[@]}" "${RANK_COMMAND[@]}"
