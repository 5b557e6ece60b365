# shellcheck shell=bash
# Completes ddpbench's commands and flags, as its --help lists them. Source this file in bash, or in
# zsh after `autoload -U compinit bashcompinit; compinit; bashcompinit`.

# Loading LibTorch takes a second or more, so each answer is kept for the shell's lifetime.
declare -gA _ddpbench_known

# _ddpbench_words PROGRAM [COMMAND]: the names at the start of the lines of its help.
_ddpbench_words() {
  "$@" --help 2>/dev/null | awk '
    /^[A-Za-z].*:$/ { commands = tolower($0) ~ /^subcommands/ }
    commands && /^  [a-z]/ { print $1 }
    /^ +-/ && match($0, /-/) <= 11 {
      names = $0
      sub(/^ +/, "", names)
      sub(/  .*/, "", names)
      while (match(names, /--[a-z][a-z0-9-]*/)) {
        print substr(names, RSTART, RLENGTH)
        names = substr(names, RSTART + RLENGTH)
      }
    }'
}

_ddpbench() {
  local word=${COMP_WORDS[COMP_CWORD]} asked=("${COMP_WORDS[0]/#\~/$HOME}") key
  COMPREPLY=()
  if ((COMP_CWORD > 1)); then
    [[ $word == -* ]] || return 0
    asked+=("${COMP_WORDS[1]}")
  fi
  key=${asked[*]}
  [[ -n ${_ddpbench_known[$key]:-} ]] || _ddpbench_known[$key]=$(_ddpbench_words "${asked[@]}")
  # shellcheck disable=SC2207  # zsh has no mapfile, and the words hold no spaces.
  COMPREPLY=($(compgen -W "${_ddpbench_known[$key]}" -- "$word"))
}

complete -o default -F _ddpbench ddpbench
