# shellcheck shell=bash disable=SC2034
# nvJPEG, which a CUDA toolkit may lack and LibTorch's wheel does not bring.

# Python that prints the folder with a wheel's include/ and lib/, or fails.
FIND_NVJPEG='
import pathlib, sys
found = [header.parents[1] for folder in sys.path
         for header in pathlib.Path(folder).glob("nvidia/*/include/nvjpeg.h")]
print(next(folder for folder in found if any(folder.glob("lib/libnvjpeg.so.*"))))
'

toolkit_has_nvjpeg() {
  local toolkit header
  toolkit=$(dirname -- "$(realpath -- "$NVCC")")/..
  for header in "$toolkit"/{,targets/*/}include/nvjpeg.h; do
    [[ ! -e $header ]] || return 0
  done
  return 1
}

# Sets NVJPEG_DIR, which stays empty when the toolkit has nvJPEG or it cannot be installed.
choose_nvjpeg() {
  NVJPEG_DIR=
  if [[ -z $NVCC ]] || toolkit_has_nvjpeg; then return; fi
  local major=${TORCH_CUDA%%.*} package="nvidia-nvjpeg==$TORCH_CUDA.*" venv
  # Before CUDA 13, nvJPEG's minor versions did not follow the toolkit's.
  ((major >= 13)) || package=nvidia-nvjpeg-cu$major
  venv=$CACHE/venv-nvjpeg-$major
  if (
    flock 9 || true
    ensure_installed "$venv" nvjpeg "$FIND_NVJPEG" --no-deps "$package" >/dev/null
  ) 9>"$CACHE/setup.lock"; then
    NVJPEG_DIR=$(python_at_root "$venv/bin/python" -c "$FIND_NVJPEG")
  else
    say "building without nvJPEG, so --decoder gpu is unsupported"
  fi
}
