# shellcheck shell=bash
# What the machine has of GPUs, driver and CUDA toolkits. Capabilities are written 70 for 7.0.

# One line for each GPU; none without a working driver.
query_gpus() {
  local answer
  answer=$(nvidia-smi --query-gpu="$1" --format=csv,noheader 2>/dev/null) || return 0
  [[ -z $answer ]] || echo "$answer"
}

gpu_capabilities() { query_gpus compute_cap | sed -n 's/^\([0-9]\+\)\.\([0-9]\)$/\1\2/p'; }

driver_major() { query_gpus driver_version | sed -n '1s/^\([0-9]\+\)\..*/\1/p'; }

# As CUDA counts them: CUDA_VISIBLE_DEVICES is read up to its first entry that names no GPU.
visible_gpu_count() {
  local total count=0 entry entries
  total=$(query_gpus index | wc -l)
  if ((total == 0)) || [[ ! -v CUDA_VISIBLE_DEVICES ]]; then
    echo "$total"
    return
  fi
  IFS=', ' read -ra entries <<<"$CUDA_VISIBLE_DEVICES"
  for entry in "${entries[@]}"; do
    [[ $entry =~ ^(GPU|MIG)- ]] || { [[ $entry =~ ^[0-9]+$ ]] && ((10#$entry < total)); } || break
    count=$((count + 1))
  done
  echo "$count"
}

oldest_driver_for() { if ((${1%%.*} >= 13)); then echo 580; else echo 525; fi; }

# Whether the driver, if there is one, runs programs built with CUDA version $1.
driver_runs() {
  local driver
  driver=$(driver_major)
  [[ -z $driver ]] || ((driver >= $(oldest_driver_for "$1")))
}

# Whether a list such as "sm_80 sm_90" serves every GPU. Code also runs on later minor versions.
has_code_for_gpus() {
  local capability target
  for capability in $(gpu_capabilities); do
    for target in $1; do
      [[ $target =~ ^sm_([0-9]+) ]] || continue
      if ((BASH_REMATCH[1] / 10 == capability / 10 && BASH_REMATCH[1] <= capability)); then
        continue 2
      fi
    done
    return 1
  done
}

# An nvcc refuses a C++ compiler that is too new for it, as 12.0 does with g++ 13.
nvcc_compiles() {
  local folder errors status=0
  folder=$(mktemp -d)
  touch "$folder/empty.cu"
  errors=$("$1" ${CUDAHOSTCXX:+-ccbin "$CUDAHOSTCXX"} -std=c++17 -c "$folder/empty.cu" \
    -o "$folder/empty.o" 2>&1) || status=$?
  rm -rf "$folder"
  ((status == 0)) || say "not using $1, because it cannot compile an empty file:"$'\n'"$errors"
  return "$status"
}

# Prints an nvcc with the major version of CUDA version $1, which also passes the check $2 if that
# is given. CUDA_HOME, when set, decides alone.
find_nvcc() {
  local nvcc candidates=("${CUDA_HOME:-}/bin/nvcc")
  if [[ -z ${CUDA_HOME:-} ]]; then
    candidates=("$(command -v nvcc || true)" /usr/local/cuda{,-*}/bin/nvcc)
  fi
  for nvcc in "${candidates[@]}"; do
    if [[ -x $nvcc && $("$nvcc" --version) == *"release ${1%%.*}."* ]] && "${2:-true}" "$nvcc"; then
      echo "$nvcc"
      return
    fi
  done
  return 1
}

has_a_toolkit() { find_nvcc 13 >/dev/null || find_nvcc 12 >/dev/null; }
