#!/usr/bin/env bash
# What `ddpbench setup` runs: builds the sources of a pip installation in $DDPBENCH_BUILD.
set -euo pipefail
# shellcheck source=launch/setup.sh
source "$(dirname -- "$(realpath -- "$0")")/../setup.sh"

# The environment that holds ddpbench need not be activated for its PyTorch to be used.
own_tools=${ROOT%/share/ddpbench}/bin
if python_at_root "$own_tools/python3" -c 'import importlib.util as u; assert u.find_spec("torch")'; then
  PATH=$own_tools:$PATH
fi

mkdir -p "$BUILD" || fail "cannot create $BUILD; set DDPBENCH_CACHE to another folder"
exec {build_lock}>"$BUILD/setup.lock"
flock "$build_lock" || true

name=$(cat "$ROOT/engine-name.txt")
say "building the engine in $BUILD. This takes several minutes."
set_up benchmark

version=$("$BUILD/ddpbench" --version) || fail "the engine was built, but does not start"
if ! grep -qx "ddpbench_source ${name##*-}" <<<"$version"; then
  rm -f "$BUILD/torch-version.h"
  fail "the sources in $ROOT changed after they were installed. Install ddpbench again."
fi

# ddpbench uses the engine once this copy exists, and for as long as it equals the original.
ln -sfn "$TORCH_DIR/$(version_header_of "$TORCH_DIR")" "$BUILD/torch-version.link"
cp "$BUILD/torch-version.link" "$BUILD/torch-version.h"
say "the engine is ready. Try: ddpbench sweep configs/quick.yaml"
say "configs/ and the launch scripts are in $ROOT"
