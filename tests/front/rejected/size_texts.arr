-- A size is shown as the programmer wrote it.

def indexed (ns: []i64) : [ns[0]]i64 = iota ns[1]
--! error at 40 <iota ns[1]>: expected `[ns[0]]i64`, found `[ns[1]]i64`
--!   note: the sizes `ns[0]` and `ns[1]` differ; `:>` compares sizes at run time
--!   note at 28 <ns[0]>: the size `ns[0]` comes from here
--!   note at 14 <ns>: `ns` is bound here
--!   note at 45 <ns[1]>: the size `ns[1]` comes from here
--!   note at 27 <[ns[0]]i64>: the result's type is declared here
def sliced (ns: []i64) : [length ns[1:3:2]]i64 = iota (length ns[:2])
--! error at 50 <iota (length ns[:2])>: expected `[length ns[1:3:2]]i64`, found `[length ns[:2]]i64`
--!   note: the sizes `length ns[1:3:2]` and `length ns[:2]` differ; `:>` compares sizes at run time
--!   note at 27 <length ns[1:3:2]>: the size `length ns[1:3:2]` comes from here
--!   note at 13 <ns>: `ns` is bound here
--!   note at 56 <length ns[:2]>: the size `length ns[:2]` comes from here
--!   note at 26 <[length ns[1:3:2]]i64>: the result's type is declared here
def projected (r: {a: i64, b: i64}) : [r.a]i64 = iota r.b
--! error at 50 <iota r.b>: expected `[r.a]i64`, found `[r.b]i64`
--!   note: the sizes `r.a` and `r.b` differ; `:>` compares sizes at run time
--!   note at 40 <r.a>: the size `r.a` comes from here
--!   note at 16 <r>: `r` is bound here
--!   note at 55 <r.b>: the size `r.b` comes from here
--!   note at 39 <[r.a]i64>: the result's type is declared here
def negated (n: i64) : [-n]i64 = iota n
--! error at 34 <iota n>: expected `[-n]i64`, found `[n]i64`
--!   note: the sizes `-n` and `n` differ; `:>` compares sizes at run time
--!   note at 25 <-n>: the size `-n` comes from here
--!   note at 14 <n>: `n` is bound here
--!   note at 24 <[-n]i64>: the result's type is declared here
