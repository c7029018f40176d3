-- Values and modules share their names, but neither stands for the other.
module empty = {}
def number = 1i32
module identity (m: {}) = m

def module_as_value = empty
--! error at 23 <empty>: `empty` is a module, not a value
module value_as_module = number
--! error at 26 <number>: `number` is a value, not a module
type inside_a_value = number.t
--! error at 23 <number>: `number` is a value, not a module
def inside_a_functor = identity.x
--! error at 33 <x>: `identity` is parametric; apply it before using `x`
def opened_functor = identity.(1)
--! error at 22 <identity>: a parametric module cannot be opened
module not_a_functor = empty {}
--! error at 24 <empty>: this module takes no parameter
module builtin = intrinsics
--! error at 18 <intrinsics>: `intrinsics` cannot be used in a module expression
def trusted (xs: []i32) = intrinsics.copy xs
--! error at 38 <copy>: `intrinsics` has no member `copy`
def ignored (_x: i32) = _x
--! error at 25 <_x>: `_x` cannot be used, as it starts with an underscore
