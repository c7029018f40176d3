-- A mismatch shows both the place that has the wrong type and the place that asked for another.
def half (x: f32) = x / 2

def argument (n: i32) = half n
--! error at 30 <n>: expected `f32`, found `i32`
--!   note at 11 <x: f32>: `half` declares the parameter here
def prelude_argument (xs: []i32) = map 1 xs
--! error at 40 <1>: expected `_ -> _`, found `{number}`
--!   note at 36 <map>: it is argument 1 of `map`, which here has the type `(_ -> _) -> []_ -> *[]_`
def operands (a: i32) (b: f32) = a + b
--! error at 38 <b>: expected `i32`, found `f32`
--!   note at 34 <a>: the operands of `+` must have one type, and this is `i32`
def result (x: i32) : bool = let y = x in y
--! error at 43 <y>: expected `bool`, found `i32`
--!   note at 23 <bool>: the result's type is declared here
def branches (c: bool) = if c then 1i32 else false
--! error at 46 <false>: expected `i32`, found `bool`
--!   note at 36 <1i32>: all branches must have the type of the first
def cases (n: i32) = match n case 0 -> 1f32 case _ -> n
--! error at 55 <n>: expected `f32`, found `i32`
--!   note at 40 <1f32>: all branches must have the type of the first
def elements = [1i32, true, 3.0]
--! error at 23 <true>: expected `i32`, found `bool`
--!   note at 17 <1i32>: all elements must have the type of the first
def ascription (x: i32) = x : f64
--! error at 27 <x>: expected `f64`, found `i32`
--!   note at 31 <f64>: the type is declared here
def pattern = let (a, b) = (1, 2, 3) in a + b
--! error at 28 <(1, 2, 3)>: expected `({number}, {number})`, found `({number}, {number}, {number})`
--!   note: only one of them has the field `2`
--!   note at 19 <(a, b)>: it must match this pattern
def condition (x: i32) = if x then 1 else 2
--! error at 29 <x>: expected `bool`, found `i32`
def loop_body = loop x = 0i32 for _i < 3 do x > 0
--! error at 45 <x > 0>: expected `i32`, found `bool`
--!   note at 26 <0i32>: the body must have the type of the initial value
def update (xs: *[]i32) = xs with [0] = false
--! error at 41 <false>: expected `i32`, found `bool`
--!   note at 27 <xs>: it replaces a part of this `[]i32`
def range (a: i32) (b: i64) = a..<b
--! error at 35 <b>: expected `i32`, found `i64`
--!   note at 31 <a>: a range has the type of its start
