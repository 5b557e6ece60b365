# From the checkout's root:
#   docker build -f docker/Dockerfile -t ddpbench .                              # CUDA 13
#   docker build -f docker/Dockerfile -t ddpbench --build-arg VARIANT=cuda12 .   # V100, drivers before 580
#   docker build -f docker/Dockerfile -t ddpbench --build-arg VARIANT=cpu .
# docs/install.md has the flags to run it with.
ARG VARIANT=cuda13

# Each variant compiles and runs on the same release of its distribution. The toolkit is needed only
# to compile: the PyTorch wheel brings CUDA's libraries, and the host brings the driver.
FROM nvidia/cuda:13.0.2-devel-ubuntu24.04 AS build-cuda13
ENV DDPBENCH_TORCH=cu130
FROM ubuntu:24.04 AS run-cuda13

FROM nvidia/cuda:12.8.1-devel-ubuntu24.04 AS build-cuda12
ENV DDPBENCH_TORCH=cu128
FROM ubuntu:24.04 AS run-cuda12

FROM debian:12-slim AS build-cpu
FROM debian:12-slim AS run-cpu

# hadolint ignore=DL3006
FROM build-${VARIANT} AS build
WORKDIR /src
COPY . .
RUN launch/setup.sh && docker/collect.sh /opt/ddpbench

# hadolint ignore=DL3006
FROM run-${VARIANT}
# The distribution's Open MPI is the one that the program was built against. NCCL loads libibverbs.
# hadolint ignore=DL3008
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        openmpi-bin ibverbs-providers \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/ddpbench /opt/ddpbench
ENV PATH=/opt/ddpbench/bin:/opt/ddpbench/share/ddpbench/launch:$PATH
ENV DDPBENCH_TORCH_DIR=/opt/ddpbench/wheels/torch
ENV DDPBENCH_CACHE=/tmp/ddpbench
# `video` adds the driver's libraries for the GPU's decoders.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility,video
WORKDIR /work
CMD ["ddpbench", "--help"]
