# shellcheck shell=sh
# For a test that builds generated libraries. Its arguments are arrc and a device, as in device.sh.
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/driver/expect.sh
. "$here/../driver/expect.sh"
# shellcheck source=tests/imp/device.sh
. "$here/../imp/device.sh"
LD_LIBRARY_PATH=$(dirname "$arrc")/simulator${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export LD_LIBRARY_PATH

strict='-Wall -Wextra -Wpedantic -Wshadow -Werror'
# shellcheck disable=SC2086 # They are lists of words.
compile() { ${CC:-cc} -std=c11 $strict -I. -I"$here/../.." "$@"; }
link() { compile "$@" -lm -ldl -pthread; }
library() { arrc --backend="$backend" --library "$@"; }
