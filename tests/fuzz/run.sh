#!/bin/sh
# Builds the fuzzers, and runs each in turn for so many seconds of CPU time:
#
#     tests/fuzz/run.sh SECONDS [TARGET...]
#
# It exits with 1 if any found a fault. BUILD names the build folder, where each target keeps its
# corpus between runs, its log and the inputs that failed. docs/fuzzing.md has the targets.
set -eu
cd "$(dirname "$0")/../.."
seconds=${1:?usage: tests/fuzz/run.sh SECONDS [TARGET...]}
shift
# shellcheck disable=SC2046 # The names are words.
[ $# -gt 0 ] || set -- $(basename -s .c tests/fuzz/targets/*.c)
build=${BUILD:-build-fuzz}

if [ ! -e "$build/build.ninja" ]; then
    . scripts/setup.sh
    install_build_tools
    install_packages clang libclang-rt-dev llvm
    CC=clang meson setup "$build" -Doptimization=1 -Ddebug=false -Db_sanitize=address,undefined \
        -Db_lundef=false -Dc_args="-fsanitize=fuzzer-no-link -fno-sanitize-recover=all \
            -gline-tables-only -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION"
fi

# fuzz TARGET FOLDER
fuzz() (
    # shellcheck disable=SC3045 # Both dash and bash have it.
    ulimit -S -t "$seconds"
    exec "$build/tests/fuzz/fuzz_$1" -dict="$2/dictionary" -max_len=4096 -timeout=60 \
        -malloc_limit_mb=256 -print_final_stats=1 -artifact_prefix="$2/" "$2/corpus" "$2/seeds"
)

status=0
for target; do
    folder=$build/fuzzing/$target
    meson compile -C "$build" "fuzz_$target" >"$build/compile.log" || { cat "$build/compile.log" && exit 1; }
    tests/fuzz/prepare.sh "$target" "$folder"
    found=nothing
    fuzz "$target" "$folder" >"$folder/log" 2>&1 || found="a fault; see $folder/log" status=1
    echo "$target: $(sed -n 's/^stat::number_of_executed_units: *//p' "$folder/log") inputs found $found"
done
exit $status
