-- Updates that nothing can observe.
def clear (xs: *[]i32) = xs with [0] = 0
def doubled xs = map (* 2i32) xs
def counted [n] : [n]i64 = iota n

def inferred_alias_free (xs: []i32) = doubled xs with [0] = 0
def scalars_do_not_alias (xs: *[]i32) = let first = xs[0] in clear xs with [1] = first
def swap (xs: *[]i32) = (xs with [0] = xs[1]) with [1] = xs[0]
def in_each_branch (c: bool) (xs: *[]i32) = clear (if c then clear xs else xs)
def one_field (r: *{a: [2]i32, b: [2]i32}) = (clear r.a, clear r.b)
def replaced_field (r: *{a: [2]i32, b: [2]i32}) = r with a = clear r.a
def path (r: *{a: [2]i32, b: [2]i32}) = let r.a[0] = 1 let r.b[1] = r.a[0] in r
def double_buffer [n] (a: *[n]i32) (b: *[n]i32) : *[n]i32 =
  (loop (a, b) for i < n do (b with [i] = a[i], a)).0
def starred_but_only_read (xs: []i32) = loop (ys: *[]i32) = xs for _i < 2 do filter (> 0) ys
def own_elements (xs: *[]i32) = loop xs for x in xs do xs with [0] = x
def polymorphic_constant (n: i64) : *[n]i64 = counted
def partial_on_temporary (vs: [1]i32) = vs |> scatter (replicate 2 0) [0]
