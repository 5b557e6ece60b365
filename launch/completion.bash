# shellcheck shell=bash
# Completes ddpbench's commands, flags and values, as its --help lists them. Source this file in
# bash, or in zsh after `autoload -U compinit bashcompinit; compinit; bashcompinit`.

# Loading LibTorch takes a second or more, so each answer is kept for the shell's lifetime.
declare -gA _ddpbench_known

# _ddpbench_words PROGRAM [COMMAND]: the names at the start of the lines of its help, and FLAG=VALUE
# for each word that a flag "Takes". One that may be a path is left to the completion of files.
_ddpbench_words() {
  "$@" --help 2>/dev/null | awk '
    /^[A-Za-z].*:$/ { commands = tolower($0) ~ /^subcommands/ }
    commands && /^  [a-z]/ { print $1 }
    /^ +-/ && match($0, /-/) <= 11 {
      names = $0
      sub(/^ +/, "", names)
      sub(/  .*/, "", names)
      while (match(names, /--[a-z][a-z0-9-]*/)) {
        print flag = substr(names, RSTART, RLENGTH)
        names = substr(names, RSTART + RLENGTH)
      }
    }
    sub(/.* Takes /, "") && !/path|=/ {
      sub(/\. Default.*/, "")
      for (i = split($0, values, /, | or /); i > 0; i--) {
        if (values[i] ~ /^[a-z0-9_]+$/) print flag "=" values[i]
      }
    }'
}

_ddpbench() {
  local word=${COMP_WORDS[COMP_CWORD]} asked=("${COMP_WORDS[0]/#\~/$HOME}") key select='/=/d'
  local previous=${COMP_WORDS[COMP_CWORD - 1]}
  COMPREPLY=()
  # What follows `--` is the user's own command.
  if [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *" -- "* ]]; then
    # shellcheck disable=SC2207
    [[ $previous != -- ]] || COMPREPLY=($(compgen -c -- "$word" | sort -u))
    return 0
  fi
  if ((COMP_CWORD > 1)); then
    if [[ $word != -* ]]; then
      [[ $previous =~ ^--[a-z0-9-]+$ ]] || return 0
      select="/^$previous=/!d; s/.*=//"
    fi
    asked+=("${COMP_WORDS[1]}")
  fi
  key=${asked[*]}
  [[ -n ${_ddpbench_known[$key]:-} ]] || _ddpbench_known[$key]=$(_ddpbench_words "${asked[@]}")
  # shellcheck disable=SC2207  # zsh has no mapfile, and the words hold no spaces.
  COMPREPLY=($(compgen -W "$(sed "$select" <<<"${_ddpbench_known[$key]}" | sort)" -- "$word"))
}

complete -o default -F _ddpbench ddpbench
