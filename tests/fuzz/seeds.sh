#!/bin/sh
# seeds.sh TARGET COMMAND...: runs the command with a fuzz target's seeds as further arguments. They
# are the project's own test files and seeds/TARGET, which also keeps each input that found a fault.
set -eu
target=$1
shift
root=$(cd "$(dirname "$0")/../.." && pwd)
case $target in
syntax | source) set -- "$@" "$root"/tests/front/*/*.arr "$root"/tests/programs/language/*.arr ;;
test_block) set -- "$@" "$root"/tests/programs/*/*.arr "$root"/bench/workloads/*.arr ;;
imp) set -- "$@" "$root"/tests/imp/*.txt "$root"/tests/imp/programs/*.imp "$root"/examples/*.imp ;;
signature) set -- "$@" "$root"/tests/simulator/findings/*.cu ;;
esac
[ ! -d "$root/tests/fuzz/seeds/$target" ] || set -- "$@" "$root/tests/fuzz/seeds/$target"/*
exec "$@"
