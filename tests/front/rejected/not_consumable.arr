-- Only memory that the enclosing function or loop owns can be consumed.
def table = [1i32, 2, 3]
def both (pair: *([]i32, []i32)) = pair.0[0] + pair.1[0]

def parameter (xs: []i32) = xs with [0] = 0
--! error at 29 <xs>: `xs` cannot be consumed; a `copy` of it can
--!   note at 16 <xs>: `xs` is a parameter without `*`
def alias_of_parameter (xs: []i32) = let ys = reverse xs in ys with [0] = 0
--! error at 61 <ys>: `ys` cannot be consumed; a `copy` of it can
--!   note at 25 <xs>: `xs` is a parameter without `*`
--!   note at 42 <ys>: `ys` may share memory with `xs`
def constant (i: i64) = table with [i] = 0
--! error at 25 <table>: `table` cannot be consumed; a `copy` of it can
--!   note at 5 <table>: `table` is a constant
def in_lambda (xs: *[]i32) = map (\i -> xs with [i] = 0) (iota 2)
--! error at 41 <xs>: `xs` cannot be consumed; a `copy` of it can
--!   note at 16 <xs>: `xs` is bound outside the function that would consume it
def in_loop (xs: *[]i32) = loop n = 0 for i < 2 do n + (xs with [i] = 0)[0]
--! error at 57 <xs>: `xs` cannot be consumed; a `copy` of it can
--!   note at 14 <xs>: `xs` is bound outside the loop that would consume it
def in_condition (xs: *[]i32) = loop xs while (xs with [0] = 0)[1] > 0 do copy xs
--! error at 48 <xs>: `xs` cannot be consumed; a `copy` of it can
--!   note at 38 <xs>: `xs` is bound outside the loop condition that would consume it
def annotated_loop_parameter (xs: *[]i32) = loop (xs: []i32) for i < 2 do xs with [i] = 0
--! error at 75 <xs>: `xs` cannot be consumed; a `copy` of it can
--!   note at 51 <xs>: `xs` is a parameter without `*`
def result_of_parameter (f: i32 -> [2]i32) = f 0 with [0] = 0
--! error at 46 <f 0>: this value cannot be consumed; a `copy` of it can
--!   note at 26 <f>: `f` is a parameter without `*`
def aliased_parts (xs: *[]i32) = both (xs, xs)
--! error at 39 <(xs, xs)>: this value is consumed, but its parts may share memory
def row_into_itself (rows: *[][]i32) = rows with [0] = rows[1]
--! error at 56 <rows[1]>: this value may share memory with the array it is written to; `copy` it
--!   note at 40 <rows>: `rows` is updated in place here
