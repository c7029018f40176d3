#!/bin/sh
# Arguments from files, and results to files.
# shellcheck source=tests/driver/expect.sh
. "$(dirname "$0")/expect.sh"

echo 'entry main (k: i32) (xs: []i32) = (map (* k) xs, xs[0])' >scale.arr
holds arrc scale.arr
echo 2 >k.in
echo '[1, 2]' | arrc dataset --npy >'-x "y".npy'
printf '1\n2\n' >xs.csv
doubled='[2i32, 4i32]\n1i32'

prints "$doubled" ./scale k.in -- '-x "y".npy'
prints "$doubled" arrc run --backend=c scale.arr k.in xs.csv
prints "$doubled" arrc run --backend=interpreter scale.arr k.in -- '-x "y".npy'
given 2
prints "$doubled" ./scale - xs.csv
cat k.in ./-x*.npy >input
prints "$doubled" ./scale
prints "$doubled" ./scale input

refuses 1 'cannot read absent.in: No such file' ./scale k.in absent.in
refuses 1 'Is a directory' ./scale k.in .
refuses 1 'argument 2 of main (xs: []i32): k.in, line 2' ./scale k.in
refuses 1 'main takes 2 arguments: xs.csv, is one file too many' ./scale input xs.csv
refuses 1 'or "comma", not "dot"' ./scale --decimal=dot
echo stray >>input
refuses 1 'expected no more values' ./scale input

prints '' ./scale k.in xs.csv -o all.out
prints "$doubled" cat all.out
prints '' ./scale k.in xs.csv -o first.npy --output=second.out
cp first.npy input
prints '[2i32, 4i32]' arrc dataset
prints 1i32 cat second.out
refuses 1 'main has 2 results, so give --output once for each' ./scale k.in xs.csv -o first.npy
refuses 1 'names first.npy twice' ./scale k.in xs.csv -o first.npy -o first.npy
refuses 1 'names ./new.out twice' ./scale k.in xs.csv -o new.out -o ./new.out
refuses 1 'all.out cannot hold both results and times' ./scale k.in xs.csv -o all.out -t all.out
refuses 1 'leaves nothing for --output' ./scale k.in xs.csv -n -o all.out
refuses 1 'cannot write out.csv: results are written as' ./scale k.in xs.csv -o out.csv
prints 1i32 ./scale k.in xs.csv -o first.npy -o -
holds [ ! -e ./- ]

# Whatever goes wrong, earlier outputs stay as they were.
echo '3 [5]' >other.in
echo '3 empty([0]i32)' >failing.in
refuses 1 'cannot write absent/second.out: No such file' ./scale other.in -o first.npy -o absent/second.out
refuses 1 'cannot write /dev/full: No space left' ./scale other.in -o first.npy -o /dev/full
says 1 'out of bounds' ./scale failing.in -o first.npy -o second.out
{ echo 1 && seq 5000; } >large.in
with_small_files() (ulimit -f 4 && "$@")
refuses 1 'cannot write first.npy: File too large' with_small_files ./scale large.in -o first.npy -o second.out
to_full_disk() { "$@" >/dev/full; }
refuses 1 'cannot write to standard output: No space left' to_full_disk ./scale --help

# Opening the pipe waits until the run has begun.
mkfifo pipe
./scale pipe -t times --trace trace.json &
exec 3>pipe
kill $!
wait $! 2>/dev/null
exec 3>&-
holds [ "$(echo times* trace*)" = 'times* trace*' ]

mkdir links
ln -s ../first.npy links/near.npy
ln -s "$work/links/near.npy" far.npy
refuses 1 'No space left' ./scale other.in -o far.npy -o /dev/full
says 1 'out of bounds' ./scale failing.in -t far.npy
holds cmp first.npy input

# A file that is replaced keeps its links and its permissions.
chmod 600 first.npy
prints 5i32 ./scale other.in -o far.npy -o /dev/stdout
cp first.npy input
prints '[15i32]' arrc dataset
prints '600 regular file\n777 symbolic link' stat -c '%a %F' first.npy far.npy
long=$(printf '%0255d' 0)
prints '' ./scale other.in -o "$long"
prints '[15i32]\n5i32' cat "$long"
chmod 400 second.out
unprivileged() {
    if [ "$(id -u)" -eq 0 ]; then setpriv --bounding-set=-dac_override "$@"; else "$@"; fi
}
if unprivileged test ! -w second.out; then
    refuses 1 'cannot write second.out: Permission denied' unprivileged ./scale other.in -o second.out
else
    echo 'not checked: this user can write to read-only files'
fi
holds [ -z "$(find . -name '*.tmp')" ]
finish
