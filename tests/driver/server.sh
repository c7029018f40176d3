#!/bin/sh
# The server protocol.
# shellcheck source=tests/driver/expect.sh
. "$(dirname "$0")/expect.sh"

cat >program.arr <<'END'
entry main (xs: []i32) = (map (+ 1) xs, i32.sum xs)
entry pick (xs: []i32) (i: i64) = xs[i]
entry clear (xs: *[]i32) = xs with [0] = 0
def table = scan (+) 0 (map i32.i64 (1..<4))
entry constant = table
entry both (xs: *[]i32) (ys: []i32) = let xs[0] = 9 in xs with [1] = ys[0]
entry pairs (xs: []i32) = zip xs (reverse xs)
entry chunked (n: i64) = n * #[param(chunk)] 2
entry firsts (pairs: [](i32, i32)) = map (.0) pairs
END
prints '' arrc --server program.arr
echo '[1, 2, 3] 7' >'my values'

# answers COMMANDS TEXT: with the values loaded, that is the output, less timings and OK lines.
answers() {
    given "restore \"my values\" xs []i32 i i64\n$1\n"
    prints "$2" sh -c "./program | grep -v -e '^%%% OK' -e '^runtime: '; true"
}
stored() { [ "$(arrc dataset <stored | xargs)" = "$1" ]; }

given '\n'
prints '%%% OK\n%%% OK' ./program
answers 'inputs clear\noutputs pick\nkind i32\nrank []i32\nshape xs\ntype i' '*[]i32\ni32\nprimitive\n1\n3\ni64'
answers 'call main ys sum xs\nstore stored sum ys' ''
holds stored '6i32 [2i32, 3i32, 4i32]'
answers 'call main both xs\ntype both\nproject sum both 1\nrename sum s\nstore stored s' '([]i32, i32)'
holds stored 6i32
answers 'index x xs 2\nset xs x 0\nstore stored xs' ''
holds stored '[3i32, 2i32, 3i32]'
answers 'call pairs p xs\nstore kept p\nrestore kept q "[](i32, i32)"\ncall firsts r q\nstore stored r' ''
holds stored '[1i32, 2i32, 3i32]'

# A write through one value reaches neither a constant nor another argument.
answers 'call constant a\ncall clear b a\ncall constant c\nindex x xs 1\nset c x 2\ncall constant d\nstore stored d' ''
holds stored '[1i32, 3i32, 6i32]'
answers 'call both r xs xs\nstore stored r' ''
holds stored '[9i32, 1i32, 3i32]'

# A copy is a value of its own, and wiping spares all that is in use.
answers 'copy ys xs\ncall clear zs ys\nfree ys\ncall main more sum zs\nfree more\nwipe\nstore stored xs zs' ''
holds stored '[1i32, 2i32, 3i32] [0i32, 2i32, 3i32]'
given 'restore "my values" xs []i32 i i64\ncopy ys xs\ncall clear zs ys\ncopy ws xs\ndigest xs\ndigest ws\ndigest zs\n'
prints '2\n1' sh -c "./program | grep -v -e '^%%%' -e '^runtime: ' | uniq -c | awk '{ print \$1 }'"
answers 'tuning_params chunked\ntuning_param_class chunk\nset_tuning_param chunk 5\ncall chunked n i\nstore stored n' 'chunk user\nuser'
holds stored 35i64

# A failure adds no variable, and the server goes on.
given 'restore "my values" xs []i32 i i64\ncall pick x xs i\ntype x\n'
says 0 'out of bounds' ./program
says 0 'there is no variable x' ./program
fails() { answers "$1\ntype i" "%%% FAILURE\n$2\ni64"; }
fails 'call pick x xs xs' 'expected a value of type i64, but xs has type []i32'
fails 'call pick i xs i' 'the variable i already exists'
fails 'call pick xs' 'pick needs a name for its result and 2 arguments'
fails 'call clear ys xs\nshape xs' 'the variable xs has been consumed'
fails 'index x xs 3' 'index 3 is out of bounds for size 3'
fails 'store stored absent' 'there is no variable absent'
fails 'restore "my values" ys []i32' "my values: line 1, column 11: expected no more values, found '7'"
fails 'free "xs' 'a quote is not closed'
fails 'dance' 'unknown command dance'
holds stored 35i64
finish
