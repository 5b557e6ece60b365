# shellcheck shell=bash
# Completes ddpbench's commands, flags and values, as its --help-all lists them. Source this file
# in bash, or in zsh after `autoload -U compinit bashcompinit; compinit; bashcompinit`.

# Loading LibTorch takes a second or more, so each answer is kept for the shell's lifetime.
declare -gA _ddpbench_known

# _ddpbench_words PROGRAM [COMMAND]: the names at the start of the lines of its help, and FLAG=VALUE
# for each word that a flag "Takes". One that may be a path is left to the completion of files.
_ddpbench_words() {
  "$@" --help-all 2>/dev/null | awk '
    function print_values(  values, i) {
      gsub(/ +/, " ", entry)
      if (!sub(/.* Takes /, "", entry) || entry ~ /path|=/) return
      sub(/\. Default.*/, "", entry)
      for (i = split(entry, values, /, | or /); i > 0; i--) {
        if (values[i] ~ /^[a-z0-9_]+$/) print flag "=" values[i]
      }
    }
    !/^   / { print_values(); entry = "" }
    { entry = entry " " $0 }
    /^[A-Z].*:$/ { commands = /^Commands/ }
    commands && /^  [a-z]/ { print $1 }
    /^  -/ {
      names = substr($0, 3)
      sub(/  .*/, "", names)
      while (match(names, /--[a-z][a-z0-9-]*/)) {
        print flag = substr(names, RSTART, RLENGTH)
        names = substr(names, RSTART + RLENGTH)
      }
    }
    END { print_values() }'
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
