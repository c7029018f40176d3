#!/bin/sh
# files.sh ARRC c: what arrc writes, and what it will not write over.
# shellcheck disable=SC2016 # The dollars are part of a name.
# shellcheck source=tests/library/building.sh
. "$(dirname "$0")/building.sh"

# The same input gives the same bytes, wherever the output goes.
mkdir one two
cp "$here/demo.arr" .
for each in c opencl cuda; do
    for folder in one two; do holds arrc --backend=$each --library demo.arr -o $folder/$each; done
done
write_sum sum.arr
for folder in one two; do holds arrc sum.arr -o $folder/sum; done
holds diff -r one two

# Both compilers take each backend's text. Distributions fortify by default; futhark-ffi asks for C99.
# shellcheck disable=SC2086 # It is a list of words.
for each in c opencl cuda; do
    ! command -v clang >/dev/null || holds clang -std=c11 $strict -fsyntax-only one/$each.c
    holds compile -std=c99 -Wno-pedantic -D_GNU_SOURCE -fsyntax-only one/$each.c
    ! command -v c++ >/dev/null || holds c++ -std=c++11 $strict -fsyntax-only -x c++ one/$each.h
done
holds arrc --backend=opencl --library sum.arr -o fortified
holds compile -O2 -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -c fortified.c

says 0 '// Where a route starts.' cat one/c.h
says 0 '// This stays text: */ %n "quoted" ?? /' cat one/c.h
says 0 '// entry dot [n] (xs: [n]i32) (ys: [n]i32)' cat one/c.h
says 0 '// type route = {from: point, turn: #left | #right}' cat one/c.h
says 0 'c_entry_origin(struct c_context *ctx, float *out, const struct c_opaque_route *r);' cat one/c.h
says 0 '"doc": "A route from one point."' python3 -m json.tool one/c.json
says 0 '"note(short, 3)"' python3 -m json.tool one/c.json
holds arrc --library --tuple-parts demo.arr -o parts
says 0 'parts_entry_half_and_sign(struct parts_context *ctx, uint16_t *out0, bool *out1,' cat parts.h
says 0 '"outputs": [{"type": "f16", "unique": false}, {"type": "bool"' cat parts.json
refuses 2 '--tuple-parts needs --library' arrc --tuple-parts sum.arr
says 1 'choose another with --prefix' arrc --library sum.arr -o arr

# A file of the user's stops all three, and arrc's own are replaced.
echo 'int main(void) {}' | tee sum.h sum >mine
refuses 1 'sum.h exists, and arrc did not generate it' arrc --library sum.arr
refuses 1 '--force' arrc sum.arr
refuses 1 '--force' arrc --emit=imp sum.arr -o sum.h
refuses 1 '--force' arrc --library sum.arr -o other --depfile sum.h
holds cmp sum.h mine
holds cmp sum mine
holds test ! -e sum.c -a ! -e sum.json -a ! -e other.c
cp "$(command -v cat)" foreign
refuses 1 '--force' arrc sum.arr -o foreign
cp "$arrc" compiler
refuses 1 '--force' arrc sum.arr -o compiler
prints '' arrc sum.arr -o stripped
holds strip stripped
prints '' arrc --server sum.arr -o stripped
printf '%s\n' 'const char *text = "unexpected \"%s\"; values are read from standard input";' 'int main(void) {}' >older.c
holds cc older.c -o older
prints '' arrc sum.arr -o older
refuses 2 'would replace the program' arrc --force sum.arr -o sum.arr
prints '' arrc --library --force sum.arr
prints '' arrc --backend=opencl --library sum.arr
prints '' arrc --server sum.arr -o one/sum
for stage in core imp c; do prints '' arrc --emit=$stage sum.arr -o stage; done
printf '#define ARR_PRIVATE_RUNTIME\n// library_prologue.h: as arrc 0.1 wrote it\n' >old.c
printf '{\n  "backend": "c",\n  "entry_points": {\n' >old.json
prints '' arrc --library sum.arr -o old

# If one file cannot be written, the others stay as they were. A link stays a link.
cp sum.c before.c
rm sum.json && mkdir sum.json
refuses 1 'cannot write sum.json' arrc --library sum.arr
holds cmp sum.c before.c
holds test -z "$(find . -name '*.tmp')"
ln -s before.c linked.c
prints '' arrc --library sum.arr -o linked
holds test -L linked.c
holds grep -q linked_entry_main before.c

# make rebuilds when an import changes, whatever its name, and goes on when it has gone.
mkdir 'my #1 $lib'
echo 'def one = 1i32' >'my #1 $lib/one.arr'
printf 'import "my #1 $lib/one"\nimport "std/random"\nentry main (x: i32) = x + one\n' >top.arr
prints '' arrc --library top.arr --depfile=top.d
prints 'top.c: top.arr \\\n  my\\ \\#1\\ $$lib/one.arr\n\nmy\\ \\#1\\ $$lib/one.arr:' cat top.d
if command -v make >/dev/null; then
    printf 'top.c:\n\techo stale\ninclude top.d\n' >Makefile
    says 0 'up to date' make
    touch -d tomorrow 'my #1 $lib/one.arr'
    says 0 stale make
    rm -r 'my #1 $lib'
    says 0 stale make
fi
write_sum top.arr
prints '' arrc --library top.arr --depfile=top.d
prints 'top.c: top.arr' cat top.d
finish
