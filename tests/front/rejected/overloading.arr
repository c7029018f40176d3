-- Each operator takes some of the primitive types, and a definition settles its own overloading.
def bitwise (x: f32) = x ^ x
--! error at 24 <x>: expected `{integer}`, found `f32`
--!   note at 26 <^>: it is argument 1 of `^`, which here has the type `{integer} -> {integer} -> {integer}`
def negated (b: bool) = -b
--! error at 26 <b>: expected `{number}`, found `bool`
def ordered (a: (i32, i32)) = a < a
--! error at 31 <a>: expected `{number or bool}`, found `(i32, i32)`
--!   note at 33 <<>: it is argument 1 of `<`, which here has the type `{number or bool} -> {number or bool} -> bool`
def float_as_integer : i32 = 1.5
--! error at 30 <1.5>: expected `i32`, found `{float}`
--!   note at 24 <i32>: the result's type is declared here
def defaulted a b = a + b
def used_as_float = defaulted 1f32 2f32
--! error at 31 <1f32>: expected `i32`, found `f32`
--!   note at 15 <a>: `defaulted` declares the parameter here
def unsigned_index (xs: []i32) (i: u32) = xs[i]
--! error at 46 <i>: expected `{signed integer}`, found `u32`
def narrow_slice (xs: []i32) (i: i32) = xs[i:]
--! error at 44 <i>: expected `i64`, found `i32`
def float_bound = loop x = 0 for _i < 2.0 do x
--! error at 39 <2.0>: expected `{signed integer}`, found `{float}`
