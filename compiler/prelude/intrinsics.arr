-- The types of the operations that compiler/elaborate implements. This file becomes the module
-- `intrinsics`. Programs may use the first group; the rest trust their callers, so only the
-- prelude may name them.

-- Accumulators and flat slices.

type~ acc 'array

val scatter_stream [k] [n] 'a 'b : *[k]a -> (*acc ([k]a) -> b -> acc ([k]a)) -> [n]b -> *[k]a
val hist_stream [k] [n] 'a 'b :
  *[k]a -> (a -> a -> a) -> a -> (*acc ([k]a) -> b -> acc ([k]a)) -> [n]b -> *[k]a
val acc_write [k] 'a : *acc ([k]a) -> i64 -> a -> *acc ([k]a)

val flat_index_2d [n] 'a : [n]a -> i64 -> (n1: i64) -> i64 -> (n2: i64) -> i64 -> [n1][n2]a
val flat_index_3d [n] 'a :
  [n]a -> i64 -> (n1: i64) -> i64 -> (n2: i64) -> i64 -> (n3: i64) -> i64 -> [n1][n2][n3]a
val flat_index_4d [n] 'a :
  [n]a -> i64 -> (n1: i64) -> i64 -> (n2: i64) -> i64 -> (n3: i64) -> i64 -> (n4: i64) -> i64
  -> [n1][n2][n3][n4]a
val flat_update_2d [n] [n1] [n2] 'a : *[n]a -> i64 -> i64 -> i64 -> [n1][n2]a -> *[n]a
val flat_update_3d [n] [n1] [n2] [n3] 'a :
  *[n]a -> i64 -> i64 -> i64 -> i64 -> [n1][n2][n3]a -> *[n]a
val flat_update_4d [n] [n1] [n2] [n3] [n4] 'a :
  *[n]a -> i64 -> i64 -> i64 -> i64 -> i64 -> [n1][n2][n3][n4]a -> *[n]a

-- Arrays. `at` does not check its index.

val at [n] 'a : [n]a -> i64 -> a
val blank 'a : (n: i64) -> *[n]a
val copy 'a : a -> *a
val transpose [n] [m] 'a : [n][m]a -> [m][n]a
val flatten [n] [m] 'a : [n][m]a -> [n * m]a
val unflatten [k] 'a : (n: i64) -> (m: i64) -> [k]a -> [n][m]a
-- Turns an array of tuples into a tuple of arrays.
val unzip [n] 'row 'columns : [n]row -> columns

-- Parallel loops over the indices below a size.

val generate 'a : (n: i64) -> (i64 -> a) -> *[n]a
-- The same, but a negative size is an error.
val generate_checked 'a : (n: i64) -> (i64 -> a) -> *[n]a
val reduce 'a : (commutes: bool) -> (a -> a -> a) -> a -> i64 -> (i64 -> a) -> a
val scan 'a : (a -> a -> a) -> a -> (n: i64) -> (i64 -> a) -> *[n]a
val filter [n] 'a : (a -> bool) -> [n]a -> ?[k].*[k]a
val partition [n] 'a : (a -> bool) -> [n]a -> ?[k].([k]a, [n - k]a)
val partition2 [n] 'a : (a -> bool) -> (a -> bool) -> [n]a -> ?[k][l].([k]a, [l]a, [n - k - l]a)

-- Irregular writes. `overwrite` and `combine` lend their array to a function as a sink; `emit`
-- writes to a sink at an index or a tuple of indices, and ignores one that is out of range.

type sink

val overwrite 'array : *array -> (sink -> ()) -> *array
val combine 'array 'a : *array -> (a -> a -> a) -> a -> (sink -> ()) -> *array
val emit 'index 'a : sink -> index -> a -> ()
val each : i64 -> (i64 -> ()) -> ()

-- Differentiation.

val jvp 'a 'b : (a -> b) -> a -> a -> (b, b)
val vjp 'a 'b : (a -> b) -> a -> b -> (b, a)
val custom_vjp 'a 'b 'tape : (a -> (tape, b)) -> ((tape, b) -> a) -> a -> b

-- Scalars. The first argument, a string literal, names a row of compiler/core/prim.h.

val unary [n] 'a 'b : [n]u8 -> a -> b
val binary [n] 'a 'b 'c : [n]u8 -> a -> b -> c
val ternary [n] 'a : [n]u8 -> a -> a -> a -> a
val convert 'a 'b : a -> b
val lowest 'a : () -> a
val highest 'a : () -> a
