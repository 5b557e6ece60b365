#!/usr/bin/env bash
# Usage: [NP=RANKS] [HOSTS=NAME,NAME...] launch/mpirun.sh COMMAND [FLAGS]
# Runs a ddpbench command under Open MPI with one rank for each visible GPU, or one rank without.
# Each rank is bound to its share of the cores, near its GPU.
#   NP     the number of ranks on each host
#   HOSTS  hosts that ssh reaches, with ddpbench at the same path; by default this one
set -euo pipefail
here=$(dirname -- "$(realpath -- "$0")")
# shellcheck source=launch/setup/common.sh
source "$here/setup/common.sh"
# shellcheck source=launch/setup/cuda.sh
source "$here/setup/cuda.sh"
# shellcheck source=launch/setup/ranks.sh
source "$here/setup/ranks.sh"

# mpirun waits in silence, for as long as TCP does, for a host that is cut off. This says so if no
# rank has started here after 20 s. It also ends mpirun 10 s after its ranks on this host have gone,
# which is far longer than the others need to follow them.
watch_mpirun() {
  local own=$BASHPID had_ranks=false polls=0 may_warn=$runs_here warn_at=$((SECONDS + 20))
  while grep -qsx "PPid:.$$" "/proc/$own/status"; do
    if pgrep -P $$ -x ddpbench >/dev/null 2>&1; then
      had_ranks=true polls=0 may_warn=false
    elif $had_ranks && ((++polls == 20)); then
      say "ending mpirun, which still waits for a host that does not answer"
      kill -KILL $$
    elif $may_warn && ((SECONDS >= warn_at)); then
      say "warning: after 20 s, mpirun still waits for one of ${hosts[*]}. Check that ssh reaches" \
        "each, and name a network that they share: OMPI_MCA_oob_tcp_if_include=eth0, or in" \
        "Open MPI 5, PRTE_MCA_prte_if_include=eth0"
      may_warn=false
    fi
    sleep 0.5
  done
}

plan_ranks "$@"

options=(-np "$RANKS")
if [[ -n ${HOSTS:-} ]]; then
  read -ra hosts <<<"${HOSTS//[,$'\n\r']/ }"
  ((${#hosts[@]} > 0)) || bad_usage "HOSTS names no host"
  slots='' runs_here=false own_name=$(</proc/sys/kernel/hostname)
  for host in "${hosts[@]}"; do
    [[ $host =~ ^[[:alnum:]][[:alnum:]._@-]*$ && $slots, != *",$host:"* ]] ||
      bad_usage "HOSTS must name each host once, as in gpu1,gpu2, not '$host'; NP sets the ranks"
    slots+=,$host:$RANKS
    case ${host#*@} in localhost | "${own_name%%.*}" | "${own_name%%.*}".*) runs_here=true ;; esac
  done
  options=(-np $((RANKS * ${#hosts[@]})) --host "${slots#,}" --map-by slot)
  say "starting $RANKS rank(s) on each of ${#hosts[@]} host(s)"
  if [[ -z ${NP:-} ]] && (($(visible_gpu_count) == 0)); then
    say "warning: no GPU is visible here to count; set NP to the number of GPUs on each host"
  fi
  # ssh starts the other hosts' ranks without this environment.
  for name in $(compgen -e); do
    case $name in
      NCCL_* | TORCH_* | DDPBENCH_* | MASTER_ADDR | CUDA_VISIBLE_DEVICES | OMP_NUM_THREADS | \
        LD_LIBRARY_PATH) options+=(-x "$name") ;;
    esac
  done
  watch_mpirun &
else
  # Open MPI refuses to start on a machine without ssh, even if it has no other host to reach.
  export OMPI_MCA_plm_rsh_agent=${OMPI_MCA_plm_rsh_agent:-ssh : rsh : false}
fi

# Open MPI's own binding can leave a rank one core for all its loader threads.
options+=(--bind-to none --oversubscribe)
if (($(id -u) == 0)); then options+=(--allow-run-as-root); fi

# mpirun hides the terminal from its ranks, which would then print progress as plain lines.
if [[ -t 2 ]]; then export DDPBENCH_TERMINAL=1; fi

# A build from conda's packages needs their mpirun. Its full path also tells the other hosts.
mpirun=mpirun
if grep -qsF "=$CONDA/" "$BUILD/CMakeCache.txt"; then mpirun=$CONDA/bin/mpirun; fi

# Open MPI 5 holds back a part of a line from stdout, and may then print it on stderr.
if [[ $("$mpirun" --version 2>&1) == *"(Open MPI) 5."* ]]; then options+=(--output :raw); fi

exec "$mpirun" "${options[@]}" "${RANK_COMMAND[@]}"
