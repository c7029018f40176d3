# shellcheck shell=sh disable=SC2154
# For the tests that count: builds $program, from the folder $here, and runs it on the simulator.
# shellcheck source=tests/driver/expect.sh
. "$here/../driver/expect.sh"

arrc --backend=cuda --emit=ptx "$here/$program" >ptx 2>err || {
    grep -q NVRTC err && skip "$(cat err)"
    cat err
    exit 1
}
arrc --backend=cuda "$here/$program" -o counted || exit 1

# simulate ENTRY VALUE...: runs it on random values of these types, with $options.
options=
simulate() {
    entry=$1
    shift
    case_name="$entry $*"
    for value; do
        set -- "$@" -g "$value"
        shift
    done
    arrc dataset -b "$@" >values
    # shellcheck disable=SC2086 # The options are words.
    ARR_SIM_STATS=stats ./counted -d sim -e "$entry" -b $options <values >results 2>err
    record $? "$case_name should run"
}

total() { sed -n "s/^  \"$1\": \([0-9]*\),\$/\1/p" stats; }

# between COUNTER LEAST MOST
between() {
    [ "$(total "$1")" -ge "$2" ] && [ "$(total "$1")" -le "$3" ]
    record $? "$case_name: $1 is $(total "$1"), not from $2 to $3"
}

exactly() { between "$1" "$2" "$2"; }

# words read|write COUNT PERCENT: that many 4-byte words move, and at most so much more.
words() { between "global_$1_bytes" $((4 * $2)) $((4 * $2 * (100 + $3) / 100)); }

one_clean_launch() {
    exactly launches 1
    exactly bank_conflicts 0
}

# has_ptx ENTRY PATTERN, and the opposite.
kernels_of() { sed -n "/^\.visible \.entry $1_[a-z_0-9]*(/,/^}/p" ptx; }
has_ptx() {
    kernels_of "$1" | grep -Eq "$2"
    record $? "the PTX of $1 should match $2"
}
lacks_ptx() {
    [ -n "$(kernels_of "$1")" ] && ! kernels_of "$1" | grep -Eq "$2"
    record $? "the PTX of $1 should not match $2"
}
