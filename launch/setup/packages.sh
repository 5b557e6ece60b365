# shellcheck shell=bash disable=SC2034
# System packages, by their names in Debian and Ubuntu.

READER_PACKAGES=(build-essential cmake ninja-build ccache pkg-config libspdlog-dev libfmt-dev
  libyaml-cpp-dev libcli11-dev nlohmann-json3-dev libhwloc-dev libboost-dev zlib1g-dev
  rapidjson-dev)
BENCHMARK_PACKAGES=(libopenmpi-dev openmpi-bin libjpeg-dev libpng-dev python3-venv libavif-dev
  libgif-dev libtiff-dev libwebp-dev)
TEST_PACKAGES=(libgtest-dev libgmock-dev clang-format clang-tidy shellcheck iproute2 vde-switch
  vde-wirefilter chromium)
LONG_TEST_PACKAGES=(slurm-wlm munge debootstrap git clang libclang-rt-dev)
if grep -qsx ID=ubuntu /etc/os-release; then TEST_PACKAGES[-1]=chromium-browser; fi

# A tool also counts when it came from elsewhere, such as conda or a cluster's modules.
has_package() {
  case $1 in
    cmake | ccache | pkg-config | clang-* | shellcheck) command -v "$1" ;;
    ninja-build) command -v ninja ;;
    chromium*) command -v chromium || command -v chromium-browser ;;
    *) [[ $(dpkg-query --show --showformat='${db:Status-Status} ' "$1") =~ (^| )installed ]] ;;
  esac >/dev/null 2>&1
}

# sudo may ask for a password only where someone can type it, and not once conda has been chosen.
may_sudo() {
  [[ -z ${DDPBENCH_NO_SUDO:-} && ! -e $CONDA/ddpbench-environment.yml ]] || return 1
  command -v sudo >/dev/null && { sudo -n true 2>/dev/null || { [[ -t 0 ]] && sudo -v; }; }
}

# Whether CMake finds all that the build needs, as it does once a cluster's modules are loaded.
finds_libraries() {
  local folder found=0
  command -v cmake >/dev/null || return 1
  folder=$(mktemp -d)
  cmake -S "$ROOT/launch/setup/find_libraries" -B "$folder" -G Ninja "-DMODE=$MODE" >/dev/null 2>&1 || found=1
  rm -rf "$folder"
  return "$found"
}

# Uses what is loaded, or else conda. Fails if neither serves.
do_without_root() {
  local tool
  if finds_libraries; then
    say "using the compiler and libraries that CMake finds here"
  elif tool=$(find_conda); then
    use_conda "$tool"
  else
    return 1
  fi
}

install_packages() {
  local package missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  if ! command -v apt-get >/dev/null; then
    do_without_root ||
      say "this system has no apt. The build needs conda, or the equivalents of: $*"
    return
  fi
  for package in "$@"; do
    has_package "$package" || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  local remedy="apt-get update && apt-get install ${missing[*]}"
  if (($(id -u) != 0)); then
    if ! may_sudo; then
      do_without_root && return
      fail "packages are missing. Put conda, mamba or micromamba on PATH, or load modules that" \
        "provide them (see docs/install.md), or have this run as root: $remedy"
    fi
    apt=(sudo "${apt[@]}")
  fi
  say "installing ${missing[*]}"
  # One unreachable source fails the update, though the others may hold all that is needed.
  "${apt[@]}" update || say "apt-get update failed; trying the lists at hand"
  "${apt[@]}" -o DPkg::Lock::Timeout=300 install --yes --no-install-recommends "${missing[@]}" ||
    do_without_root || # A node without a network may lack only what is optional, such as ccache.
    fail "apt failed. Make this work as root, then try again: $remedy"
}
