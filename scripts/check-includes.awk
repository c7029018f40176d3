# Checks that includes point one way: awk -f scripts/check-includes.awk SOURCE...
# A file may include its own layer, the layers listed for that, theirs, and so on. A folder that is
# not listed belongs to the layer of the folder around it.

function layer(name, beneath,    count, names, i) {
    reach[name] = " " name " "
    count = split(beneath, names, " ")
    for (i = 1; i <= count; i++) reach[name] = reach[name] reach[names[i]]
}

function layer_of(path) {
    while (sub("/[^/]*$", "", path)) {
        if (path in reach) return path
    }
    return "a folder with no layer"
}

function complain(message) {
    print message
    failed = 1
}

BEGIN {
    layer("tools", "")
    layer("simulator", "")
    layer("rts_include", "")
    layer("runtime", "rts_include")
    layer("runtime/formats", "runtime")
    layer("runtime/executable", "runtime/formats")

    layer("compiler/base", "")
    layer("compiler/prelude", "compiler/base")
    layer("compiler/core", "compiler/base rts_include")
    layer("compiler/syntax", "compiler/prelude compiler/core")
    layer("compiler/check", "compiler/syntax")
    layer("compiler/elaborate", "compiler/check")
    layer("compiler/opt", "compiler/core")
    layer("compiler/opt/differentiate", "compiler/opt")

    layer("backend_gpu", "")
    layer("backend_gpu/imp", "backend_gpu compiler/core")
    layer("backend_gpu/emit", "backend_gpu/imp")
    layer("backend_gpu/plan", "backend_gpu compiler/opt")
    layer("backend_gpu/memory", "backend_gpu/plan backend_gpu/imp")
    layer("backend_gpu/lower", "backend_gpu/memory")

    layer("driver", "compiler/elaborate compiler/opt/differentiate backend_gpu/lower backend_gpu/emit runtime/executable")
    layer("libarrc", "driver")
    layer("python", "libarrc")
    layer("driver/command", "driver")
    layer("driver/explain", "driver/command")
    layer("driver/test", "driver/command")
    layer("driver/timing", "driver/test")
    layer("driver/verify", "driver/test libarrc")
}

/^#include "/ && FILENAME !~ /^(tests|bench|examples)\// {
    split($0, quoted, "\"")
    from = layer_of(FILENAME)
    checked++
    if (!(from in reach) || !index(reach[from], " " layer_of(quoted[2]) " "))
        complain(FILENAME ":" FNR ": " from " may not include " quoted[2])
}

END {
    if (!checked) complain("no includes were found")
    exit failed
}
