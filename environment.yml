# What the build needs, for a user without root. launch/setup.sh creates this environment by itself
# when system packages are missing and conda, mamba or micromamba is on PATH.
name: ddpbench
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Both CUDA 12 and CUDA 13 accept this compiler. PyTorch's wheels need this glibc.
  - gcc=12
  - gxx=12
  - binutils  # ar and ld under their plain names
  - sysroot_linux-64=2.28
  - cmake>=3.22
  - ninja
  - ccache
  - pkg-config
  # Older than the fmt inside LibTorch, whose symbols must stay apart from these.
  - fmt=10
  - spdlog=1.12
  - yaml-cpp=0.8
  - cli11=2.3
  - nlohmann_json
  - rapidjson
  - libboost-devel  # only its headers and CMake files are used
  - openmpi=4.1
  - libhwloc
  - libxml2-devel  # hwloc.pc requires it
  - libjpeg-turbo
  - libpng
  - giflib
  - libavif
  - libtiff
  - libwebp-base
  - zlib
  # Only to fetch the LibTorch wheel.
  - python=3.11
  - pip
