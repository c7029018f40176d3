-- A name is bound at most once in a pattern, a parameter list, a record or a module.
def params (x: i32) (x: i32) = x
--! error at 22 <x>: `x` is bound twice
--!   note at 13 <x>: it is first bound here
def pattern = let (a, a) = (1, 2) in a
--! error at 23 <a>: `a` is bound twice
--!   note at 20 <a>: it is first bound here
def size_and_value [n] (n: [n]i32) = n
--! error at 25 <n>: `n` is bound twice
--!   note at 21 <n>: it is first bound here
def type_params 't 't (x: t) = x
--! error at 21 <t>: `t` is bound twice
--!   note at 18 <t>: it is first bound here
def record = {a = 1, a = 2}
--! error at 22 <a>: the field `a` is given twice
--!   note at 15 <a>: it is first given here
type fields = {x: i32, x: f32}
--! error at 24 <x>: the field `x` is given twice
--!   note at 16 <x>: it is first given here
type constructors = #a | #b | #a
--! error at 31 <#a>: the constructor `#a` is given twice
--!   note at 21 <#a>: it is first given here
def twice = 1i32
def twice = 2i32
--! error at 5 <twice>: `twice` is defined twice
--!   note at 5 <twice>: it is first defined here
module type specs = {val x : i32 val x : i32}
--! error at 38 <x>: `x` is defined twice
--!   note at 26 <x>: it is first defined here
module type arrows = {val f : (n: i64) -> (n: i64) -> i32}
--! error at 44 <n>: `n` is bound twice
--!   note at 32 <n>: it is first bound here
