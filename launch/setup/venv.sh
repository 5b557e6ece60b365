# shellcheck shell=bash
# Python environments in the cache. Nothing is ever installed into the user's own Python.

# Runs Python away from the current folder, where a folder named torch would be imported instead.
python_at_root() { (cd / && "$@" 2>/dev/null); }

ensure_venv() {
  python_at_root "$1/bin/python" -m pip --version >/dev/null && return
  python3 -m venv --clear "$1" || fail "cannot create a Python environment in $1"
}

# Debian 12's pip discards packages of PyTorch's own index whose name has another spelling there,
# such as typing_extensions.
update_pip() {
  "$1/bin/python" -m pip install --quiet --disable-pip-version-check 'pip>=24.2' ||
    say "could not update pip in $1; trying the one that is there"
}

# ensure_installed VENV NAME CHECK PIP_ARGUMENTS...
# Installs unless the Python code CHECK runs. pip takes a package that it was stopped halfway
# through for a whole one, so a marker records that an installation began and did not end.
ensure_installed() {
  local venv=$1 name=$2 check=$3 marker=$1/unfinished-$2
  # Python compiles the few modules that are used when it first imports them.
  local pip=("$venv/bin/python" -m pip install --disable-pip-version-check --no-compile "${@:4}")
  if [[ ! -e $marker ]] && python_at_root "$venv/bin/python" -c "$check"; then return; fi
  ensure_venv "$venv"
  local advice="pip could not install $name; its reason is above. Run this again to retry."
  python_at_root "$venv/bin/python" -c 'import sys; assert sys.version_info >= (3, 10)' ||
    advice="pip could not install $name, which needs Python 3.10 or later. Delete $venv, and put a newer python3 on PATH."
  [[ " ${*:4} " != *" --index-url "* ]] || update_pip "$venv"
  if [[ ! -e $marker ]]; then
    say "installing $name into $venv"
    touch "$marker"
    "${pip[@]}" || fail "$advice"
    if python_at_root "$venv/bin/python" -c "$check"; then
      rm "$marker"
      return
    fi
  fi
  say "repairing $name in $venv"
  "${pip[@]}" --force-reinstall || fail "$advice"
  (cd / && "$venv/bin/python" -c "$check") || fail "$name is installed in $venv but does not load"
  rm "$marker"
}

# Lets an environment import what the user's own Python has, after its own packages.
borrow_user_packages() {
  local site
  ensure_venv "$1"
  site=$("$1/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
  python_at_root python3 -c 'import sys; print(*filter(None, sys.path), sep="\n")' >"$site/user.pth"
}
