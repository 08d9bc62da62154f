FROM gcr.io/oss-fuzz-base/base-builder:ubuntu-24-04
RUN apt-get update && apt-get install -y --no-install-recommends \
    g++ ninja-build libdnnl-dev ocl-icd-opencl-dev libhwy-dev libeigen3-dev librapidcheck-dev \
    nlohmann-json3-dev libcli11-dev libfmt-dev libdlpack-dev libomp-dev
COPY . $SRC/opjury
WORKDIR $SRC/opjury
COPY .clusterfuzzlite/build.sh $SRC/
