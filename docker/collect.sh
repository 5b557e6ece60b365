#!/usr/bin/env bash
# Usage: docker/collect.sh FOLDER
# Installs the build into FOLDER, and copies the libraries of its PyTorch wheel to FOLDER/wheels.
set -euo pipefail
# shellcheck source=launch/setup/common.sh
source "$(dirname -- "$(realpath -- "$0")")/../launch/setup/common.sh"

(($# == 1)) || bad_usage "name one folder, as in: $0 /opt/ddpbench"
torch=$(sed -n 's/^DDPBENCH_TORCH_DIR:[A-Z]*=//p' "$BUILD/CMakeCache.txt")

cmake --install "$BUILD" --prefix "$1" --strip >/dev/null
mkdir -p "$1/wheels/torch"
cp -a "$torch/lib" "$1/wheels/torch"
install -D -m 644 {"$torch","$1/wheels/torch"}/"$(version_header_of "$torch")"
if [[ -d $torch/../nvidia ]]; then cp -a "$torch/../nvidia" "$1/wheels"; fi
