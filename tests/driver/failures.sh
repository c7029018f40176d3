#!/bin/sh
# A run-time error shows every call on the way, whether or not it was inlined.
# shellcheck source=tests/driver/expect.sh
. "$(dirname "$0")/expect.sh"

cat >calls.arr <<'END'
def get (xs: []i32) (i: i64) = xs[i]
#[noinline]
def kept xs i = get xs i
def outer xs i = kept xs i
def again (k: i32) xs i : i32 = if k == 0 then outer xs i else again (k - 1) xs i
entry main xs i = again 1 xs i
END
cat >wanted <<'END'
Error: index [5] out of bounds for array of shape [2]
  at calls.arr:1:32
  called from calls.arr:3:17 (a call of get)
  called from calls.arr:4:18 (a call of kept)
  called from calls.arr:5:48 (a call of outer)
  called from calls.arr:5:64 (a call of again)
  called from calls.arr:6:19 (a call of again)
END
given '[1, 2] 5'
for backend in c interpreter; do
    says 1 Error arrc run -q --backend=$backend calls.arr
    holds cmp -s wanted err
done

# The second call of a large function is outlined, and inlined again as the only one left.
{
    echo 'def large (x: i32) (y: i32) ='
    seq 1500 | sed 's/.*/  let x = x * 3 ^ &/'
    echo '  in x / y'
    echo 'def second x y = large x y'
    echo 'entry main x y = large x 1 + second x y'
} >large.arr
given '1 0'
says 1 'large.arr:1503:18 (a call of large)' arrc run -q --backend=interpreter large.arr
says 1 'large.arr:1504:30 (a call of second)' arrc run -q --backend=interpreter large.arr
finish
