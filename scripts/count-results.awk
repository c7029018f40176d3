# Sums meson's test logs into the line "N passed, N failed, N skipped", after the reason for each
# skip. A test that prints such a line itself, as arrc test does, counts as that many.

function close_test() {
    if (result == "") return
    if (result == "exit status 77") print "skipped " name ": " reason
    if (has_counts) {
        passed += counts[1]; failed += counts[3]; skipped += counts[5]
    } else if (result == "exit status 0") {
        passed++
    } else if (result == "exit status 77") {
        skipped++
    }
    if (result !~ /^exit status (0|77)$/ && !(has_counts && counts[3] > 0)) failed++
    result = reason = ""
    has_counts = 0
}

/^test: +/ { close_test(); sub(/^test: +/, ""); name = $0; next }
/^result: +/ && result == "" { sub(/^result: +/, ""); result = $0; next }
/^[0-9]+ passed, [0-9]+ failed, [0-9]+ skipped$/ { has_counts = split($0, counts, " "); next }
/^-+ std(out|err) -+$/ { if (reason == "") { getline reason; sub(/^(skipped|SKIP all): /, "", reason) } }

END {
    close_test()
    printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped
}
