#!/bin/sh
# tools.sh ARRC: arrc bench and arrc autotune on plain C, as a user meets them.
# shellcheck source=tests/driver/expect.sh
. "$(dirname "$0")/../expect.sh"

echo '[1, 2, 3]' >small.in
cat >program.arr <<'END'
-- ==
-- "listed" input { [1, 2] } output { [2, 2] }
-- input @ small.in
-- notest random input { [100]i32 }
-- "scripted" script input { make 5i64 }
-- "huge" gpu random input { [100000000000]i32 }
-- "fitting" cpu input { [4] }
-- nobench input { [7] } output { [0] }
-- input { empty([0]i32) } error: bounds
entry make (n: i64) = map i32.i64 (iota n)
entry main (xs: *[]i32) = xs with [0] = xs[0] + 1
END
bench() { arrc bench --backend=c "$@"; }

# The first case holds only if every run gets the argument that the one before consumed.
says 0 '95% confidence interval' bench -r 7 --json=first.json program.arr
holds python3 -c '
import json, statistics
sets = json.load(open("first.json"))["program.arr:main"]["datasets"]
assert list(sets) == ["listed", "small.in", "[100]i32", "scripted", "fitting"], list(sets)
for times in sets.values():
    assert len(times["runtimes"]) == 7
    assert times["low"] <= statistics.median(times["runtimes"]) == times["median"] <= times["high"]'
quick() { bench --warm-up=1 -r 6 "$@"; }
echo '{"old/program.arr:main": {"datasets": {"listed": {"runtimes": [9e9, 9e9]}}}}' >slow.json
says 0 'x faster' quick --compare=slow.json --json=slow.json program.arr
holds grep -q 'not in slow.json' out
says 0 'the geometric mean of 5 datasets' quick --compare=slow.json program.arr
says 0 'main "small.in"' quick program.arr small.in
holds [ "$(grep -c median out)" -eq 1 ]
printf '{"a":\n{"datasets": {"b": {"runtimes": ["x"]}}}}' >odd.json
refuses 1 'odd.json:2: expected a number' quick --compare=odd.json program.arr
refuses 1 'small.in:1: expected an object' quick --compare=small.in program.arr
refuses 1 'program.arr:1: this is not JSON' quick --compare=program.arr program.arr
refuses 1 'cannot write absent/out.json' quick --json=absent/out.json program.arr
refuses 1 'there is no dataset' quick --case=absent program.arr
refuses 2 'would replace the program' quick --json=program.arr program.arr
echo 'true' >wrong.in
says 1 'from wrong.in' quick program.arr wrong.in
printf -- '-- ==\n-- input { 1 } output { 3 }\n-- input { 2 } output { 3 }\ndef main (x: i32) = x + 1\n' >half.arr
says 1 'FAILED: result 1 is 2i32, expected 3i32' quick half.arr
holds grep -q 'main "2"  median' out
echo 'def main = y' >broken.arr
says 1 'broken.arr:1:12' quick broken.arr small.in

# `stride` changes only the work, by a wide margin. `scale` would save work by changing the result.
cat >knobs.arr <<'END'
-- ==
-- input { 400000i64 }
def count (n: i64) (step: i64) =
  let (i, _) = loop (i, x) = (0, 1) while i + step <= n && x != 0 do (i + step, x * 3)
  in loop i while i < n do i + 1
def main (n: i64) = count n (#[param(stride)] 1) + count (n / #[param(scale)] 8) 1
END
printf '# mine\r\n[cuda: Elsewhere]\r\nstride=3 -- theirs\r\n' >kept
cp kept real.tuning
chmod 640 real.tuning
ln -s real.tuning knobs.arr.tuning
says 0 'speed-up' arrc autotune --backend=c knobs.arr
holds grep -q 'rejected scale=16: .* the output changed' err
holds cmp -n "$(wc -c <kept)" kept real.tuning
holds [ "$(sed -n '/^\[c\]/,$s/^stride=\([0-9]*\).*/\1/p' real.tuning)" -gt 1 ]
holds [ "$(grep -c scale real.tuning)" -eq 0 ]
holds [ -L knobs.arr.tuning ]
holds [ "$(stat -c %a real.tuning)" = 640 ]
says 0 'Wrote 0 sizes' arrc autotune --backend=c --param=stride=2 -o held.tuning knobs.arr

echo 'stride=fast' >real.tuning
says 1 'knobs.arr.tuning:1: stride must be' arrc autotune --backend=c knobs.arr
holds [ "$(cat real.tuning)" = stride=fast ]
says 1 'expected 3i32' arrc autotune --backend=c half.arr
holds [ ! -e half.arr.tuning ]
refuses 1 'cannot write absent/t' arrc autotune -o absent/t knobs.arr
refuses 2 'would replace the program' arrc autotune -o knobs.arr knobs.arr
refuses 2 'above 0' arrc autotune --time-budget=0 knobs.arr

printf -- '-- ==\n-- input { 1 }\ndef main (x: i32) = loop x while x != 0 do x * 3\n' >endless.arr
says 0 'the budget ended' arrc autotune --backend=c --time-budget=1 endless.arr

finish
