# shellcheck shell=sh
# Sourced by the other scripts, from the project's root: installs what is missing on Debian or
# Ubuntu, and builds. What no package offers comes from PyPI into .venv, and needs no privileges.

fetched=$PWD/.venv/fetched
PATH=$fetched/bin:$PATH
export PYTHONPATH="$fetched${PYTHONPATH:+:$PYTHONPATH}"
export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$fetched/nvidia/cuda_nvrtc/lib"
export CMAKE_PREFIX_PATH="${CMAKE_PREFIX_PATH:+$CMAKE_PREFIX_PATH:}$fetched/nvidia/cuda_nvrtc:$fetched/nvidia/cuda_runtime"

have() { command -v "$1" >/dev/null 2>&1; }

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

install_packages() {
    if ! have apt-get; then
        echo "This is not Debian or Ubuntu; assuming that the equivalents of these are there: $*" >&2
        return 0
    fi
    missing=
    for package; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
            missing="$missing $package"
    done
    [ -n "$missing" ] || return 0
    echo "Installing$missing" >&2
    # One broken source fails the update, though the others may have all that is needed.
    as_root apt-get update -qq || true
    # shellcheck disable=SC2086 # It is a list of words.
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
}

install_from_pypi() {
    python3 -m pip --version >/dev/null 2>&1 || install_packages python3-pip || return
    # pip replaces all of bin/, so the earlier packages' commands are put back.
    mkdir -p "$fetched/bin" "$fetched.bin"
    cp -R "$fetched/bin/." "$fetched.bin"
    python3 -m pip install --quiet --upgrade --target "$fetched" "$@" || return
    cp -R "$fetched/bin/." "$fetched.bin"
    cp -R "$fetched.bin/." "$fetched/bin"
}

have_meson_1() { have meson && ! meson --version | grep -q '^0\.'; }

install_build_tools() {
    have "${CC:-cc}" || install_packages gcc
    [ -e /usr/include/stdio.h ] || install_packages libc6-dev
    have ninja || install_packages ninja-build
    have meson || install_packages meson
    have_meson_1 || install_from_pypi 'meson==1.3.2'
}

# A machine may have another OpenCL driver already. Without any, programs run as plain C.
install_opencl() {
    ls /etc/OpenCL/vendors/*.icd >/dev/null 2>&1 ||
        install_packages ocl-icd-libopencl1 pocl-opencl-icd ||
        echo "Continuing without OpenCL." >&2
}

have_nvrtc() {
    { PATH=$PATH:/sbin ldconfig -p; ls /usr/local/cuda/lib*/ "$fetched/nvidia/cuda_nvrtc/lib"; } \
        2>/dev/null | grep -q 'libnvrtc\.so\.1[2-9]'
}

# NVIDIA's own packages; the second has cuda.h, for an example. Code from CUDA 12 loads on the
# drivers of both 12 and 13.
install_nvrtc() {
    have_nvrtc || install_from_pypi 'nvidia-cuda-nvrtc-cu12==12.9.86' 'nvidia-cuda-runtime-cu12==12.9.79' ||
        echo "Continuing without NVRTC: nothing will run on CUDA or the simulator." >&2
}

install_numpy() {
    python3 -c 'import numpy' 2>/dev/null || install_from_pypi 'numpy>=2,<3'
}

install_futhark_clients() {
    python3 -c 'import futhark_server, futhark_ffi.build, setuptools' 2>/dev/null ||
        install_from_pypi 'futhark-server==1.0.1' 'futhark-data==1.0.3' 'futhark-ffi==0.16.0' setuptools
}

# configure FOLDER [MESON OPTION]...
configure() {
    if [ ! -e "$1/build.ninja" ]; then
        meson setup "$@"
    elif [ $# -gt 1 ]; then
        meson configure "$@"
    fi || return
    # arrc and its executables look for libraries beside the simulator, so they find this NVRTC too.
    for library in "$fetched"/nvidia/cuda_nvrtc/lib/libnvrtc*.so.*; do
        [ ! -e "$library" ] || ln -sf "$library" "$1/simulator" || return
    done
}
