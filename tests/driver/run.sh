#!/bin/sh
# arrc run: its cache, and the interpreter.
# shellcheck source=tests/driver/expect.sh
. "$(dirname "$0")/expect.sh"

write_sum sum.arr
given '[1, 2, 3]'
printf '#!/bin/sh\necho >>"%s/compilations"\nexec cc "$@"\n' "$work" >counting-cc
chmod +x counting-cc
export CC="$work/counting-cc"
compiled() { [ "$(wc -l <compilations)" -eq "$1" ]; }

prints 6i32 arrc run --backend=c sum.arr
prints 6i32 arrc run --backend=c sum.arr
holds compiled 1
for entry in cache/*; do echo damage >>"$entry"; done
prints 6i32 arrc run --backend=c sum.arr
holds compiled 2
prints 6i32 env ARR_CACHE_DIR=/dev/null/cache "$arrc" run --backend=c sum.arr
holds compiled 3

# A change in an imported file counts.
echo 'import "part" entry other (xs: []i32) = xs[offset]' >whole.arr
for offset in 0 1; do
    echo "def offset = ${offset}i64" >part.arr
    prints "$((offset + 1))i32" arrc run --backend=c whole.arr -e other
    prints "$((offset + 1))i32" arrc run --backend=interpreter -e other whole.arr
done
echo 'def offset = 3i64' >part.arr
says 1 'whole.arr:1:' arrc run --backend=interpreter -e other whole.arr

prints 6i32 arrc run --backend=interpreter --plan=cuda sum.arr
prints 6i32 arrc run --backend=interpreter --stop-after=elaborate sum.arr
refuses 2 'need --backend=interpreter' arrc run --plan=cuda sum.arr
finish
