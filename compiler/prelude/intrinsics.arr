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
-- A stable partition into at most 256 classes, given the place where each starts. The places must
-- follow from the classes' counts.
val partition_by [k] [n] 'a : [k]i64 -> (a -> i64) -> [n]a -> *[n]a

-- Irregular writes. `overwrite` and `combine` lend their array to a function as a sink; `emit`
-- writes to a sink at an index or a tuple of indices, and ignores one that is out of range.

type sink

val overwrite 'array 'done : *array -> (sink -> done) -> *array
-- For writes of which no two hit one element.
val overwrite_distinct 'array 'done : *array -> (sink -> done) -> *array
val combine 'array 'a 'done : *array -> (a -> a -> a) -> a -> (sink -> done) -> *array
val emit 'index 'a : sink -> index -> a -> sink
val each 'done : i64 -> (i64 -> done) -> ()

-- Differentiation.

val jvp 'a 'b : (a -> b) -> a -> a -> (b, b)
val vjp 'a 'b : (a -> b) -> a -> b -> (b, a)
val custom_vjp 'a 'b 'tape : (a -> (tape, b)) -> ((tape, b) -> a) -> a -> b

-- Scalars. All but the first two are the rows of compiler/core/prim.h with these names.

val lowest 'a : () -> a
val highest 'a : () -> a
val convert 'from 'to : from -> to
val bitcast 'from 'to : from -> to
val add 'a : a -> a -> a
val sub 'a : a -> a -> a
val mul 'a : a -> a -> a
val div 'a : a -> a -> a
val mod 'a : a -> a -> a
val quot 'a : a -> a -> a
val rem 'a : a -> a -> a
val pow 'a : a -> a -> a
val min 'a : a -> a -> a
val max 'a : a -> a -> a
val and 'a : a -> a -> a
val or 'a : a -> a -> a
val xor 'a : a -> a -> a
val shl 'a : a -> a -> a
val ashr 'a : a -> a -> a
val lshr 'a : a -> a -> a
val mul_hi 'a : a -> a -> a
val atan2 'a : a -> a -> a
val hypot 'a : a -> a -> a
val nextafter 'a : a -> a -> a
val copysign 'a : a -> a -> a
val eq 'a : a -> a -> bool
val ne 'a : a -> a -> bool
val lt 'a : a -> a -> bool
val le 'a : a -> a -> bool
val neg 'a : a -> a
val abs 'a : a -> a
val sgn 'a : a -> a
val not 'a : a -> a
val sqrt 'a : a -> a
val rsqrt 'a : a -> a
val cbrt 'a : a -> a
val exp 'a : a -> a
val log 'a : a -> a
val log2 'a : a -> a
val log10 'a : a -> a
val log1p 'a : a -> a
val sin 'a : a -> a
val cos 'a : a -> a
val tan 'a : a -> a
val sinpi 'a : a -> a
val cospi 'a : a -> a
val tanpi 'a : a -> a
val asin 'a : a -> a
val acos 'a : a -> a
val atan 'a : a -> a
val sinh 'a : a -> a
val cosh 'a : a -> a
val tanh 'a : a -> a
val asinh 'a : a -> a
val acosh 'a : a -> a
val atanh 'a : a -> a
val gamma 'a : a -> a
val lgamma 'a : a -> a
val erf 'a : a -> a
val erfc 'a : a -> a
val ceil 'a : a -> a
val floor 'a : a -> a
val trunc 'a : a -> a
val round 'a : a -> a
val popc 'a : a -> i32
val clz 'a : a -> i32
val ctz 'a : a -> i32
val isinf 'a : a -> bool
val isnan 'a : a -> bool
val ldexp 'a : a -> i32 -> a
val fma 'a : a -> a -> a -> a
