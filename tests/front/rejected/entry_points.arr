-- An entry point is called from outside, with plain values and no type inference.
entry polymorphic x = x
--! error at 7 <polymorphic>: an entry point cannot be polymorphic
--!   note: `polymorphic` has the type `t0 -> t0`
entry higher_order (f: i32 -> i32) = f 0
--! error at 7 <higher_order>: an entry point cannot take a function
--!   note: `higher_order` has the type `(i32 -> i32) -> i32`
entry returns_function (x: i32) = (x, \(y: i32) -> y)
--! error at 7 <returns_function>: an entry point cannot return a value that holds a function
--!   note: `returns_function` has the type `i32 -> (i32, i32 -> i32)`
entry size_in_result [n] (x: i32) : [n]i32 = replicate n x
--! error at 7 <size_in_result>: an entry point cannot have a size parameter that is not the size of an argument
--!   note: `size_in_result` has the type `i32 -> [n]i32`
--!   note at 23 <n>: `n` is bound here
entry size_in_expression [n] (_: [n + 1]i32) = n
--! error at 7 <size_in_expression>: an entry point cannot have a size parameter that is not the size of an argument
--!   note: `size_in_expression` has the type `[n + 1]i32 -> i64`
--!   note at 27 <n>: `n` is bound here
module inner = {entry nested (x: i32) = x}
--! error at 23 <nested>: an entry point cannot be declared inside a module
