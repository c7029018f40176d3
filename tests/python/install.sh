#!/bin/sh
# Installs the package in a fresh virtual environment, and uses it where the source is gone:
# install.sh PYTHON SOURCE folder|wheel|git. It builds everything, and needs PyPI.
set -eu
python=$1 source=$2 way=$3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset PYTHONPATH ARR_DEVICE ARR_SIMULATOR
export CFLAGS=-O0

skip() {
    echo "skipped: $1"
    exit 77
}

"$python" -m venv venv || skip "$python cannot make a virtual environment"
PATH=$work/venv/bin:$PATH
pip install --quiet numpy || skip "PyPI cannot be reached"
git -C "$source" rev-parse >/dev/null || skip "the source is not a git checkout"
mkdir copy
(cd "$source" && git ls-files -z --cached --others --exclude-standard | xargs -0 cp --parents -t "$work/copy")
awk '/^```python$/ { inside = 1; next } inside && /^```$/ { exit } inside' copy/README.md >example.py
cp copy/examples/embedding/chain.py .

quickly=--config-settings=setup-args=-Doptimization=0
case $way in
folder) pip install --quiet "$quickly" ./copy ;;
wheel) pip wheel --quiet --no-deps "$quickly" ./copy && pip install --quiet ./arrc-*.whl ;;
git)
    git -C copy init --quiet
    git -C copy add --all
    git -C copy -c user.name=test -c user.email=test@example.invalid commit --quiet -m copy
    pip install --quiet "$quickly" "git+file://$work/copy"
    ;;
esac
rm -rf copy

grep -q assert example.py
python example.py
python -c 'import arrc, pathlib; assert (pathlib.Path(arrc.__file__).parent / "py.typed").exists()'
echo 'entry main (xs: []i32) = i32.sum xs' >sum.arr
[ "$(echo '[1, 2]' | arrc run --backend=c sum.arr)" = 3i32 ]

# NVIDIA's wheel serves the package even where the system has an NVRTC, if it is the newest.
pip install --quiet 'nvidia-cuda-nvrtc==13.*'
[ "$(python chain.py cuda sim)" = 164175.0 ]
python -c '
import arrc, sys
arrc.kernel("__global__ void k() {}", device="sim")
loaded = [line for line in open("/proc/self/maps") if "libnvrtc.so" in line]
assert loaded and all(sys.prefix in line for line in loaded), loaded'
[ "$(echo '[1, 2]' | arrc run --backend=cuda --device=sim sum.arr)" = 3i32 ]
