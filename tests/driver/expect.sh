# shellcheck shell=sh
# Assertions for tests that drive arrc, whose path is their first argument. A test sources this,
# works in an empty folder, and ends with `finish`.
set -u
arrc=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work" || exit 1
export ARR_CACHE_DIR="$work/cache" CFLAGS=-O0
unset ARR_DEVICE ARR_SCHEDULE ARR_TUNING
checked=0 failed=0
: >input

arrc() { "$arrc" "$@"; }

# given TEXT: the standard input of the commands that follow, with printf's escapes.
given() { printf '%b' "$1" >input; }

record() {
    checked=$((checked + 1))
    [ "$1" -eq 0 ] && return
    failed=$((failed + 1))
    printf 'FAIL: %s\n' "$2"
    cat out err 2>/dev/null
}

holds() {
    "$@"
    record $? "$*"
}

# prints TEXT COMMAND...: it succeeds, and that is all its standard output.
prints() {
    wanted=$(printf '%b' "$1")
    shift
    "$@" <input >out 2>err && [ "$(cat out)" = "$wanted" ]
    record $? "$* should print: $wanted"
}

# says STATUS TEXT COMMAND...: it exits so, with the text somewhere in its output or messages.
says() {
    status=$1 wanted=$2
    shift 2
    "$@" <input >out 2>err
    [ $? -eq "$status" ] && cat out err | grep -qF -- "$wanted"
    record $? "$* should exit with $status and say: $wanted"
}

# refuses STATUS TEXT COMMAND...: as `says`, in one line on standard error, with no other output.
refuses() {
    says "$@"
    [ ! -s out ] && [ "$(wc -l <err)" -eq 1 ]
    record $? "$* should print one line, on standard error"
}

skip() {
    echo "skipped: $1"
    exit 77
}

finish() {
    echo "$((checked - failed)) of $checked checks held"
    [ "$failed" -eq 0 ] && [ "$checked" -gt 0 ]
}

write_sum() { echo 'entry main (xs: []i32) = i32.sum xs' >"$1"; }
