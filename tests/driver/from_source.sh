#!/bin/sh
# from_source.sh ARRC MESON SOURCE archive|clone: builds and installs the last commit as a user would,
# removes every trace of the checkout, moves the installed tree, and runs a program on each backend.
# shellcheck source=tests/driver/expect.sh
. "$(dirname "$0")/expect.sh"
meson=$2

git -C "$3" rev-parse HEAD >/dev/null 2>&1 || skip "the source is no git checkout"
says 0 '' git clone "file://$(cd "$3" && pwd)" clone
source=clone
if [ "$4" = archive ]; then
    says 0 '' "$meson" setup clone/build clone
    says 0 Created "$meson" dist -C clone/build --no-tests --formats gztar
    holds tar -xf clone/build/meson-dist/arrc-*.tar.gz
    rm -rf clone
    source=$(echo arrc-*)
fi
says 0 '' "$meson" setup "$source/build" "$source" -Doptimization=0 --prefix "$work/prefix"
# Only what is installed is built, and not the tests.
# shellcheck disable=SC2046 # The names have no spaces.
says 0 '' ninja -C "$source/build" $(ninja -C "$source/build" -t targets all | cut -d: -f1 |
    grep -E '^(arrc|packaging/[^/]*|(runtime|simulator|libarrc)/lib[a-z]*\.(a|so|so\.0))$')
says 0 '' "$meson" install -C "$source/build" --no-rebuild
rm -rf "$source"
mv prefix moved

arrc=$work/moved/bin/arrc
write_sum sum.arr
given '[1, 2, 3]'
prints 6i32 arrc run --backend=c sum.arr
arrc devices >listing
missing=
if grep -q '^  sim ' listing; then
    holds arrc --backend=cuda sum.arr
    prints 6i32 ./sum -d sim
else
    missing=NVRTC
fi
if ! grep -q 'no OpenCL device' listing; then
    holds arrc --backend=opencl sum.arr
    prints 6i32 ./sum
else
    missing="$missing OpenCL"
fi
finish || exit 1
[ -z "$missing" ] || skip "a backend was not run, for want of $missing"
