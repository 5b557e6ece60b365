# shellcheck shell=bash disable=SC2034
# What the launch scripts share: the program, its words, and the number of ranks.

# require_count NAME VALUE
require_count() {
  [[ $2 =~ ^[1-9][0-9]*$ ]] || bad_usage "$1 must be a positive whole number, not '$2'"
}

# Takes the script's arguments. Sets RANKS, for each host, and RANK_COMMAND.
plan_ranks() {
  local gpus program=$BUILD/ddpbench
  case ${1:-} in
    -h | --help)
      print_usage
      exit
      ;;
    '' | -*) bad_usage "name a command first, as in: $0 run --precision amp" ;;
  esac

  gpus=$(visible_gpu_count)
  RANKS=${NP:-$((gpus > 0 ? gpus : 1))}
  require_count NP "$RANKS"

  # Once installed, these scripts lie in share/ddpbench/launch. A wheel's bin/ddpbench checks that
  # its engine can still be used.
  if [[ -e $ROOT/engine-name.txt || (! -e $program && $ROOT == */share/ddpbench) ]]; then
    program=${ROOT%/share/ddpbench}/bin/ddpbench
  fi
  [[ -x $program ]] || fail "$program is missing; launch/setup.sh builds it"

  RANK_COMMAND=("$program" "$1")
  if [[ $1 != machine ]]; then RANK_COMMAND+=(--bind-cores); fi
  RANK_COMMAND+=("${@:2}")
}
