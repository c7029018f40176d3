#!/bin/sh
# An installed arrc works away from its build folder: installed.sh ARRC MESON BUILD
# shellcheck disable=SC2016 # Other shells expand these.

here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/driver/expect.sh
. "$here/expect.sh"

arrc devices | grep -q '^  sim ' || skip "NVRTC is not installed"
says 0 libarrrt.a "$2" install -C "$3" --no-rebuild --destdir "$work/odd, place"
arrc=$(find "$work/odd, place" -type f -path '*/bin/arrc')
write_sum sum.arr
given '[1, 2, 3]'
prints 6i32 arrc run -d sim sum.arr

prefix=${arrc%/bin/arrc}
holds test -s "$prefix/include/arrc/arrsim.h" -a -s "$prefix/share/doc/arrc/library.md"
holds test -z "$(find "$prefix" \( -name '*.pc' -o -name '*.cmake' \) -exec grep -l /usr/local {} +)"

# Every tool has its help, and the man page and the completion have each option that the help has.
says 0 'arrc 0.' arrc --version
tools=$(arrc --help | sed -n 's/^  arrc \([a-z]*\) .*/\1/p')
holds test "$(echo "$tools" | wc -l)" -ge 8
sed 's/\\-/-/g' "$prefix/share/man/man1/arrc.1" >manual
# completed WORD...: what bash offers for the last word.
completed() {
    bash -c '. "$1"; shift; COMP_WORDS=(arrc "$@") COMP_CWORD=$#; _arrc; printf "%s\n" "${COMPREPLY[@]}"' \
        bash "$prefix/share/bash-completion/completions/arrc" "$@"
}
for tool in '' $tools; do
    # shellcheck disable=SC2086 # The first is no word at all.
    arrc $tool --help | sed -n 's/^  \(-., \|    \)\(--[a-z0-9-]*\).*/\2/p' >options
    holds grep -qx -e --help options
    prints "$(cat options)" completed ${tool:+"$tool"} --
    sed -n "/^.SS arrc $tool *\[OPTION/,/^.S[SH]/p" manual | sed -n 's/.*\\fB\(--[a-z0-9-]*\)\\fR.*/\1/p' >listed
    holds cmp options listed
done
prints dataset completed da
prints 'c\ncuda' completed --backend = c
prints interpreter completed run --backend i
! command -v groff >/dev/null || prints '' sh -c 'groff -man -ww -z "$1" 2>&1' sh "$prefix/share/man/man1/arrc.1"
in_zsh() { timeout 60 zsh -f "$here/complete.zsh" "$prefix/share/zsh/site-functions" "$1"; }
in_fish() {
    script=$prefix/share/fish/vendor_completions.d/arrc.fish line=$1 \
        fish --no-config -c 'source $script; complete -C $line' | sed 's/\t.*//; s/.*=//'
}
for shell in zsh fish; do
    command -v $shell >/dev/null || continue
    prints dataset in_$shell 'arrc da'
    prints 'c\ncuda' in_$shell 'arrc --backend=c'
    prints interpreter in_$shell 'arrc run --backend i'
    prints '--tag\n--timeout\n--tolerance' in_$shell 'arrc test --t'
    prints sum.arr in_$shell 'arrc run sum.a'
done
refuses 2 'must be bash, zsh or fish' arrc --completion=csh

find "$work/odd, place" -name libarrrt.a -exec rm {} +
refuses 1 'cannot find libarrrt.a' arrc sum.arr
finish
