-- Only functions are applied, and to no more arguments than they take.
def add (a: i32) (b: i32) = a + b

def not_a_function (x: i32) = x 1
--! error at 31 <x>: `x` is not a function: its type is `i32`
def too_many = add 1 2 3
--! error at 24 <3>: too many arguments: the function takes 2
--!   note at 16 <add>: `add` has the type `i32 -> i32 -> i32`
def self_applied f = f f
--! error at 24 <f>: expected `_`, found `_ -> _`
--!   note: the type would have to contain itself
--!   note at 22 <f>: it is argument 1 of `f`, which here has the type `_ -> _`
def section = (`add` true)
--! error at 22 <true>: expected `i32`, found `bool`
--!   note at 19 <b: i32>: `add` declares the parameter here
