-- Every function is known at compile time, so none may be chosen or stored at run time.
def increment (x: i32) = x + 1
def pair 't (x: t) = (x, x)

def in_array = [increment]
--! error at 16 <[increment]>: an array element cannot be a function, but is `i32 -> i32`
def in_array_type (fs: [](i32 -> i32)) = fs
--! error at 27 <i32 -> i32>: an array element cannot be of this type, which may hide a function
def from_if (c: bool) = if c then (increment, 1) else (increment, 2)
--! error at 25 <if c then (increment, 1) else (increment...>: the result of `if` cannot be a function, but is `i32 -> i32`
def from_match (c: bool) = match c case _ -> increment
--! error at 28 <match c case _ -> increment>: the result of `match` cannot be a function, but is `i32 -> i32`
def in_loop = loop f = increment for _i < 2 do f
--! error at 20 <f>: a loop parameter cannot be a function, but is `i32 -> i32`
def unlifted_parameter = pair increment
--! error at 26 <pair>: the type parameter `t` cannot be a function, but is `i32 -> i32`
--!   note at 11 <t>: `t` is declared here
def lifted_parameter '^t (c: bool) (x: t) = if c then x else x
--! error at 45 <if c then x else x>: the result of `if` cannot be of the lifted type `t`
--!   note at 24 <t>: `t` may hide a function
def size_lifted_element '~t (x: t) = [x]
--! error at 38 <[x]>: an array element cannot be of the lifted type `t`
--!   note at 27 <t>: `t` may hide sizes
