#!/bin/sh
# arrc test passes what it should, and above all fails what it should.
# shellcheck source=tests/driver/expect.sh
. "$(dirname "$0")/expect.sh"

# program FILE BLOCK: a program with that test block.
program() {
    printf '== \n%b\n' "$2" | sed 's/^/-- /' >"$1"
    cat >>"$1" <<'END'
entry main (xs: []f32) (i: i64) = xs[i]
entry make (n: i64) = (map f32.i64 (iota n), n - 1)
entry spin (n: i64) = loop n while n > 0 do n % 7 + 1
END
}
passes() { program p.arr "$1" && shift && says 0 '1 passed, 0 failed, 0 skipped' arrc test p.arr "$@"; }
fails() { program p.arr "$1" && reason=$2 && shift 2 && says 1 "$reason" arrc test p.arr "$@"; }
interpreter=--backend=interpreter

echo '[5, 6] 1' >data.in
echo '6f32' | gzip >data.out.gz
echo '[5f32, 6f32]' | gzip >array.gz
# shellcheck disable=SC2016 # $loaddata is the script's.
passes 'input { [1f32, 2] 1i64 } output { 2.001f32 }
    input { [1f32] 1i64 } error: out of b.*ds
    input @ data.in output @ data.out.gz
    random input { [9]f32 3i64 } auto output
    script input { make 4 } output { 3f32 }
    script input { let n = 4 let (xs, _) = make n in (xs, 2) } output { 2f32 }
    script input { ($loaddata "array.gz", spin 0) } output { 5f32 }
    notest input { [1f32] 0i64 } output { 9f32 }
    structure { loop 1 }' --runs=2
holds grep -q '7 run (0 with nothing to compare), 1 skipped' out
holds [ "$(cat data.in)" = '[5, 6] 1' ]

fails 'input { [1f32] 0i64 } output { 1.01f32 }' 'result 1 is 1.0f32, expected 1.01f32' $interpreter
fails 'input { [1f32] 0i64 } output { 1.001f32 }' 'p.arr:2 (main)' $interpreter --tolerance=0
fails 'input { [1f32] 0i64 } output { f32.nan }' 'expected f32.nan' $interpreter
fails 'input { [1f32] 0i64 } output { 1f64 }' 'got (f32), expected (f64)' $interpreter
fails 'entry: make\ninput { 2i64 } output { [0f32, 2] 1i64 }' 'result 1 at [1] is 1.0f32' $interpreter
fails 'input { [1f32] 0i64 } error: .' 'should fail' $interpreter
fails 'input { [1f32] 1i64 } error: division' 'matches division' $interpreter
fails 'input { 1 } error: .' 'cannot read a value' $interpreter
fails 'input { [1f32] 1i64 }' 'out of bounds' $interpreter
fails 'input @ "no such.in" output { 1 }' 'cannot read no such.in' $interpreter
fails 'input @ "no such.in' 'expected a closing quote' $interpreter
cp data.in 'my data.in'
passes 'input @ "my data.in" output @ data.out.gz'
fails 'input @ absent.in' 'cannot read absent.in' $interpreter
fails 'script input { make }' 'make takes 1 arguments' $interpreter
# shellcheck disable=SC2016 # $loadbytes is the script's.
fails 'script input { ($loadbytes "data.in", 0) }' 'has type [9]u8' $interpreter
fails 'inptu { 1 }' 'p.arr:2: expected a test' $interpreter
fails 'error: .' 'should be rejected'
fails 'warning: unused' 'matches unused' -t
fails 'structure { loop 2 }' 'expected loop 2, found 1' $interpreter
fails 'structure { lopo 0 }' 'no construct "lopo"' $interpreter
fails 'notest big input { [1f32] 0i64 } output { 9f32 }' 'expected 9.0f32' $interpreter --tag=big

# A case that never ends is one failure, and the next still runs.
fails 'entry: spin\ninput { 1i64 }\ninput { 0i64 } output { 1i64 }' 'ran out of time' --timeout=5
holds grep -q 'is 0i64, expected 1i64' out

mkdir -p suite/inner
program suite/good.arr 'input { [1f32] 0i64 } output { 1f32 }'
program suite/inner/foreign.fut 'input { [1f32] 1i64 } error: Another wording'
program suite/inner/bad.arr 'input { [1f32] 0i64 } output { 2f32 }'
program suite/off.arr 'tags { disable }'
says 1 'SKIP suite/off.arr: tagged disable' arrc test $interpreter -j 3 suite
holds [ "$(tail -n 1 out)" = '2 passed, 1 failed, 1 skipped' ]
mkdir nothing
refuses 1 'holds no .arr' arrc test nothing
refuses 1 'cannot read absent' arrc test absent
refuses 2 '--fp must be fused or strict' arrc test --fp=fast .
finish
