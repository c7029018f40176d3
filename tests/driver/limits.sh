#!/bin/sh
# Generated programs are deep and large. Past the limits that is an error, and not a crash or a hang.
# shellcheck source=tests/driver/expect.sh
. "$(dirname "$0")/expect.sh"

# A sanitizer reserves more address space than the cap allows.
is_sanitized() { nm "$arrc" | grep -q '__[at]san'; }
# shellcheck disable=SC3045 # Both dash and bash have it.
is_sanitized || ulimit -v 1048576

repeated() { seq "$1" | sed "s/.*/$2/"; }

# nested COUNT START OPEN MIDDLE CLOSE END: writes deep.arr.
nested() { { echo "$2"; repeated "$1" "$3"; echo "$4"; repeated "$1" "$5"; echo "$6"; } >deep.arr; }
main='entry main (x: i32) ='

given 5
nested 10000 "$main" '(1 +' x ')' ''
prints 10005i32 arrc run --backend=interpreter deep.arr
nested 10000 "$main" 'if x == & then -& else' 0 '' ''
prints '' arrc check deep.arr
nested 5000 "$main (id" '>-> (+ 1)' '' '' ') x'
prints 5005i32 arrc run --backend=interpreter deep.arr

# No pass may repeat its work at each level: under the cap, that would run out of memory.
with_array='entry main (xs: []i32) (x: i32) ='
nested 100 "$with_array" 'loop x for _ < 1 do' 'xs[x]' '' ''
prints '' arrc check deep.arr
nested 3000 "$with_array map (\\x ->" 'if x == & then xs[&] else' x '' ') xs'
prints '' arrc --backend=cuda --emit=imp deep.arr -o branches.imp
nested 1000 "$with_array" 'i32.sum (map (\\y -> y +' x ') xs)' ''
prints '' arrc --emit=core --stop-after=elaborate deep.arr -o lambdas.core
nested 40 'entry main (x: f32) = vjp (\x ->' 'loop x while x < & do' 'x * x' '' ') x 1'
prints '' arrc --emit=core deep.arr -o derivative.core
nested 40 'entry main (x: i32) =' 'loop x while (' x ') < & do x + 1' ''
prints '' arrc --emit=core deep.arr -o conditions.core

# Printed code stops indenting, so it grows linearly too.
printed() {
    nested "$1" "$main" 'if x == & then & \/ x else' 0 '' ''
    arrc --emit="$2" deep.arr | wc -c
}
for form in core imp; do
    short=$(printed 500 $form) long=$(printed 2000 $form)
    holds [ "$long" -gt "$short" ]
    holds [ "$long" -le $((5 * short)) ]
done

# Each kernel of updates repeats a bounded part of the scalars' chain, so the code grows linearly.
updates() {
    seq "$1" | awk 'BEGIN { print "entry main (xs: *[]i32) =" } END { print "in xs" }
        { print "let xs[" $1 "] = xs[" $1 - 1 "] + 1" }' >updates.arr
    arrc --backend=cuda --emit=imp updates.arr | wc -l
}
holds [ "$(updates 4000)" -le $((5 * $(updates 1000))) ]

too_deep() {
    nested 200000 "$@"
    says 1 'nested too deeply' arrc --emit=core deep.arr
}
too_deep "$main" '(' x ')' ''
too_deep "$main" '[' x ']' ''
too_deep "$main" 'x +' x '' ''
too_deep "$main" 'if x > 0 then' x 'else 0' ''
too_deep "$main" '(\\y ->' x ') x' ''
too_deep 'entry main' '(' 'x: i32' ')' '= x'
too_deep 'type t =' '(' i32 ')' ''
too_deep '' 'module m = {' '' '}' ''

nested 255 "$main" '[' x ']' ''
says 0 '[[5i32]]' arrc run --backend=interpreter deep.arr
nested 256 "$main" '[' x ']' ''
says 1 'deep.arr:2:1: error: an array can have at most 255 dimensions' arrc check deep.arr
nested 5000 'entry main (x:' '[]' 'i32' '' ') = x'
says 1 'at most 255 dimensions' arrc check deep.arr
holds [ "$(grep -c error: err)" = 1 ]

echo 'def f' "$(repeated 3001 'x&')" '= 0' >wide.arr
says 1 '3000 parameters' arrc check wide.arr
truncate -s 3G huge.arr
refuses 1 'huge.arr: File too large' arrc check huge.arr
rm huge.arr

# Each `id` has a type twice as large as the next one's.
nested 100 "$main" id x '' ''
says 1 'more than 100000 parts' arrc check deep.arr
{
    echo 'def same x y = [x, y]'
    echo 'def f x0' "$(repeated 60 'x&')" '='
    seq 60 | awk '{ print "let _ = same x" $1, "(x" $1 - 1 ", x" $1 - 1 ")" }'
    echo 'in 0'
} >doubling.arr
says 1 parts arrc check doubling.arr

# steps FIRST STEP LAST: writes doubling.arr. A step's numbers are its own, then the one before.
steps() {
    { printf '%s\n' "$1"; seq 60 | awk -v step="$2\n" '{ printf step, $1, $1 - 1, $1 - 1 }'; echo "$3"; } >doubling.arr
}
steps 'type t0 [n] = [n]i32' 'type t%d [n] = t%d [n + n]' 'def f [n] (_: [n]i32) (xs: t60 [n]) = xs'
says 1 'a size in the type of this has more than 100000 parts' arrc check doubling.arr
holds [ "$(grep -c error: err)" = 1 ]
steps 'def f0 (n: i64) = \() -> iota n' 'def f%d (n: i64) = f%d (n + n)' ''
says 1 'a size in the type of this has more than 100000 parts' arrc check doubling.arr
steps 'module m0 = {type t = i32} module twice (p: {type t}) = {type t = (p.t, p.t)}' \
    'module m%d = twice m%d' ''
says 1 'more than 100000 parts' arrc check doubling.arr
if is_sanitized; then
    echo 'left out: an array that keeps doubling, which without the cap would fill the machine'
else
    steps "$main let x0 = x" 'let x%d = [x%d, x%d]' 'in x60'
    given 5
    says 1 'out of host memory' arrc run --backend=c doubling.arr
    holds grep -q doubling.arr: err
fi

# A disk that is full, or fills up, costs none of the earlier outputs.
write_sum sum.arr
prints '' arrc --library sum.arr
cat sum.c sum.h sum.json >before
echo 'entry other (x: i32) = x' >>sum.arr
with_small_files() (ulimit -f 16 && "$@")
refuses 1 'cannot write sum.c' with_small_files arrc --library sum.arr
cat sum.c sum.h sum.json >after
holds cmp -s before after
holds [ "$(echo sum*)" = 'sum.arr sum.c sum.h sum.json' ]
if [ -c /dev/full ]; then
    refuses 1 'cannot write /dev/full: No space left' arrc --emit=c sum.arr -o /dev/full
fi
finish
