#!/usr/bin/env bash
# Usage: sbatch [SLURM'S FLAGS] launch/slurm.sbatch COMMAND [FLAGS]
# Runs a ddpbench command with one task per GPU. Flags to sbatch replace the lines below. A minute
# before the time limit the ranks save and stop, and a sweep is requeued to measure the rest.
#
#SBATCH --job-name=ddpbench
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=8
#SBATCH --gpus-per-node=8
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=00:30:00
#SBATCH --signal=USR1@60
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

# Bounds a sweep in which one run is longer than the time limit.
MOST_RESTARTS=10

# Slurm runs a copy of this file, so it cannot load the other scripts.
say() { printf 'ddpbench: %s\n' "$*" >&2; }

bad_usage() {
  say "$@"
  exit 2
}

[[ -n ${SLURM_JOB_ID:-} && ${1:--} != -* ]] ||
  bad_usage "submit this with a command, as in: sbatch launch/slurm.sbatch run --precision amp"

program=$(realpath -m -- "${DDPBENCH_BUILD:-build}/ddpbench")
[[ -x $program || -z ${DDPBENCH_BUILD:-} ]] || bad_usage "DDPBENCH_BUILD holds no $program"
[[ -x $program ]] || program=$(command -v ddpbench) ||
  bad_usage "submit from the checkout, set DDPBENCH_BUILD, or put ddpbench on PATH"

has_flag() {
  local word
  for word in "${arguments[@]}"; do
    if [[ $word == "$1" || $word == "$1="* ]]; then return 0; fi
  done
  return 1
}

arguments=("${@:2}")
restarts=${SLURM_RESTART_COUNT:-0}
command=("$program" "$1")
if [[ $1 != machine ]]; then
  command+=(--bind-cores)
  out=results/$1-job$SLURM_JOB_ID
  # Only a sweep continues in its folder. Anything else starts again, beside what was saved.
  if [[ $1 != sweep ]] && ((restarts > 0)); then out+=-restart$restarts; fi
  has_flag --out || command+=(--out "$out")
  if [[ $1 == sweep ]] && ((restarts > 0)) && ! has_flag --resume; then command+=(--resume); fi
fi

# - Tasks are not bound and see all of the job's GPUs, as NCCL's direct transfers need. Each takes
#   the GPU of its local rank, and the cores near it.
# - GPU ranks need no MPI, so the site's PMIx need not suit ddpbench's Open MPI.
# - When a task dies, the others save and exit by themselves; --wait is the backstop.
status=0
srun --mpi="${SLURM_MPI_TYPE:-none}" --cpu-bind=none --kill-on-bad-exit=0 --wait=60 \
  "${command[@]}" "${arguments[@]}" || status=$?

if [[ $1 == sweep ]] && ((status == 128 + $(kill -l USR1))); then
  if ((restarts < MOST_RESTARTS)); then
    say "time is up; requeueing job $SLURM_JOB_ID to finish the sweep"
    scontrol requeue "$SLURM_JOB_ID"
  else
    say "not requeued after $restarts restarts; submit again with a longer --time, --out and --resume"
  fi
fi
exit "$status"
