#!/bin/sh
# Every barrier and fence in a generated kernel is needed, and the simulator notices when it is
# gone: barriers.sh ARRC PROGRAM. Each is deleted in turn from the program's Imp text, and one of
# the program's `-- try: TYPE... [FLAG...]` lines must then give a finding. Intact, none may.
program=$(cd "$(dirname "$2")" && pwd)/$(basename "$2")
# shellcheck source=tests/driver/expect.sh
. "$(dirname "$0")/../driver/expect.sh"
set -f # Types have brackets.
export ARR_SIM_STRICT=1

# Prints the first finding that the tries give on an Imp file.
first_finding() {
    arrc --backend=cuda "$1" -o mutant || return
    sed -n 's/^-- try: //p' "$program" | while read -r words; do
        set --
        flags=
        for word in $words; do
            case $word in
            --*) flags="$flags $word" ;;
            *) set -- "$@" -g "$word" ;;
            esac
        done
        arrc dataset -b "$@" >values
        for seed in 0 1; do
            # shellcheck disable=SC2086 # The flags are several words.
            ARR_SIM_SEED=$seed ./mutant -d sim -n $flags <values 2>&1 || break 2
        done
    done
}

arrc devices | grep -q '^  sim ' || skip "NVRTC is not installed"
arrc --backend=cuda --emit=imp "$program" >intact.imp
prints '' first_finding intact.imp

grep -nE '^ *(barrier|mem_fence) ' intact.imp | cut -d: -f1 >lines
holds test -s lines
while read -r line; do
    sed "${line}d" intact.imp >"without-line-$line.imp"
    says 0 'arrsim: ' first_finding "without-line-$line.imp"
    grep -q 'arrsim: ' out || sed -n "$((line - 6)),$((line + 6))p" intact.imp
done <lines
finish
