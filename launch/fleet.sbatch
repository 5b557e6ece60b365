#!/usr/bin/env bash
# Usage: sbatch --nodes=N [SLURM'S FLAGS] launch/fleet.sbatch [FLAGS OF ddpbench run]
# Checks every node of the job at once, and names the bad ones. Each node trains alone, and tests
# the all-reduce between its own GPUs. Two rounds of pairs then test the network. The job exits as
# `ddpbench fleet` does. The nodes need no shared folder.
#
#SBATCH --job-name=ddpbench-fleet
#SBATCH --ntasks-per-node=8
#SBATCH --gpus-per-node=8
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=00:10:00
#SBATCH --no-kill
#SBATCH --no-requeue
set -euo pipefail

# Slurm runs a copy of this file, so it cannot load the other scripts.
say() { printf 'ddpbench: %s\n' "$*" >&2; }

bad_usage() {
  say "$@"
  exit 2
}

[[ -n ${SLURM_JOB_ID:-} ]] || bad_usage "submit this, as in: sbatch --nodes=32 launch/fleet.sbatch"
budget=${DDPBENCH_FLEET_SECONDS:-165}
[[ $budget =~ ^[1-9][0-9]{0,5}$ ]] ||
  bad_usage "DDPBENCH_FLEET_SECONDS must be a whole number of seconds, not '$budget'"
for word in "$@"; do
  [[ $word != --out && $word != --out=* ]] ||
    bad_usage "this script takes no --out: it writes to results/fleet-jobID"
done

program=$(realpath -m -- "${DDPBENCH_BUILD:-build}/ddpbench")
[[ -x $program || -z ${DDPBENCH_BUILD:-} ]] || bad_usage "DDPBENCH_BUILD holds no $program"
[[ -x $program ]] || program=$(command -v ddpbench) ||
  bad_usage "submit from the checkout, set DDPBENCH_BUILD, or put ddpbench on PATH"

# A result names its host as the host itself does, which may differ from Slurm's name for the node.
declare -A host_of
nodes=()
while read -r node host; do
  [[ -n ${host_of[$node]:-} ]] || nodes+=("$node")
  host_of[$node]=$host
done < <(sinfo --all --noheader --Node --nodes="$SLURM_JOB_NODELIST" --format='%N %n')
((${#nodes[@]} >= 3)) ||
  bad_usage "it takes 3 nodes to tell which one is odd, and this job has ${#nodes[@]}: pass --nodes"

out=results/fleet-job$SLURM_JOB_ID
flags=(--bind-cores --data synthetic --channels-last "$@")
unset MASTER_ADDR MASTER_PORT

# Runs as each task. Rank 0 sends its result to this script through stdout. It marks each line,
# because a prolog or a library may print there too.
# shellcheck disable=SC2016
TASK='folder=$(mktemp -d) || exit
"$@" --out "$folder/out" >&2
status=$?
[ "$status" != 0 ] || [ "$SLURM_PROCID" != 0 ] ||
  sed "s/^/ddpbench-result:/" "$folder/out/result.json" || status=1
rm -rf "$folder"
exit "$status"'

# failed_result COMMAND ERROR NODE...: tells `fleet` which hosts took part in a test that failed.
failed_result() {
  local node hosts="" collectives=null
  for node in "${@:3}"; do hosts+="${hosts:+, }{\"name\": \"${host_of[$node]}\"}"; done
  [[ $1 != allreduce ]] || collectives='{"operation": "all_reduce"}'
  printf '{"format_version": 1, "status": "failed", "error": "%s", "source": "measured",
 "label": "%s", "machine": {"hosts": [%s]}, "startup_s": {}, "collectives": %s}\n' \
    "$(printf %s "$2" | LC_ALL=C tr -cd ' -~' | tr '\\"' "/'")" "${*:3}" "$hosts" "$collectives"
}

# measure NAME COMMAND NODE...: runs one test for at most $limit seconds. Each test is a job step of
# its own, so that a node that hangs or dies takes no other test with it.
measure() {
  local folder=$out/$1 members=("${@:3}") status=0 error
  mkdir -p "$folder"
  timeout --kill-after=3 "$limit" \
    srun --mpi="${SLURM_MPI_TYPE:-none}" --cpu-bind=none --overlap --kill-on-bad-exit=1 \
    --nodes="${#members[@]}" --ntasks=$((SLURM_NTASKS_PER_NODE * ${#members[@]})) \
    --nodelist="$(IFS=, && echo "${members[*]}")" \
    sh -c "$TASK" task "$program" "$2" "${flags[@]}" \
    </dev/null >"$folder/stdout" 2>"$folder/output.log" || status=$?
  sed -n 's/.*ddpbench-result://p' "$folder/stdout" >"$folder/result.json"
  sed '/ddpbench-result:/d' "$folder/stdout" >>"$folder/output.log"
  rm "$folder/stdout"
  ((status != 0)) || return 0
  error=$(sed -n '/^ddpbench: error: /{s///p;q}' "$folder/output.log")
  if ((status == 124 || SECONDS >= deadline)); then error=${error:-it took over $limit s}; fi
  failed_result "$2" "${error:-exit code $status}" "${members[@]}" >"$folder/result.json"
  touch "$folder/failed"
}

# begin SHARES WHAT: gives the next tests their share of the time that is left.
begin() {
  limit=$(((budget - SECONDS) * $1 / shares))
  # One node that hung must not leave the healthy ones too little time.
  ((limit > budget / 6)) || limit=$((budget / 6 + 1))
  deadline=$((SECONDS + limit))
  shares=$((shares - $1))
  say "$2, for at most $limit s"
}

# on_each_node NAME COMMAND: also drops the nodes that fail, which would only spoil their pairs.
on_each_node() {
  local node working=()
  for node in "${nodes[@]}"; do measure "$1/$node" "$2" "$node" & done
  wait
  for node in "${nodes[@]}"; do [[ -e $out/$1/$node/failed ]] || working+=("$node"); done
  nodes=("${working[@]}")
}

# in_pairs FIRST END: tests the nodes FIRST, FIRST + 2 and so on below END, each with the next one.
in_pairs() {
  local i one other
  for ((i = $1; i < $2; i += 2)); do
    one=${nodes[i]} other=${nodes[(i + 1) % ${#nodes[@]}]}
    measure "pairs/$one+$other" allreduce "$one" "$other" &
  done
  wait
}

shares=6
begin 3 "training on each of ${#nodes[@]} nodes"
on_each_node train run
if ((SLURM_NTASKS_PER_NODE > 1 && ${#nodes[@]} > 0)); then
  begin 1 "testing the all-reduce inside each node"
  on_each_node inside allreduce
fi

# The pairs form a ring, so a bad node fails with both neighbours, and each of those does well with
# its other one. An odd ring needs one more test to close.
count=${#nodes[@]}
if ((count >= 3)); then
  shares=$((2 + count % 2))
  begin 1 "testing the first round of pairs"
  in_pairs 0 $((count - 1))
  begin 1 "testing the second round of pairs"
  in_pairs 1 "$count"
  if ((count % 2)); then
    begin 1 "testing the last pair"
    in_pairs $((count - 1)) "$count"
  fi
fi

say "the results and each test's output.log are in $out"
exec "$program" fleet "$out" --expect "${host_of[*]}"
