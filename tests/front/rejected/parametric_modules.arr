-- A parametric module is checked against its parameter's module type, not against each argument.
module type number = {type t val one : t}
module ints = {type t = i32 def one = 1i32}
module sealed (n: number) : number = n
module a = sealed ints
module b = sealed ints

module assumes (n: number) = {def two = n.one + 1}
--! error at 41 <n.one>: expected `{number}`, found `n.t`
--!   note at 47 <+>: it is argument 1 of `+`, which here has the type `{number} -> {number} -> {number}`
module bad_argument = sealed {type t = i32}
--! error at 30 <{type t = i32}>: the module lacks the value `one`
--!   note at 34 <one>: the module type requires it here
def generative = [a.one, b.one]
--! error at 26 <b.one>: expected `a.t`, found `b.t`
--!   note at 19 <a.one>: all elements must have the type of the first
module needs_more : (n: number) -> {} = \(n: number with t = i32) -> {}
--! error at 21 <(n: number) -> {}>: the type `t` must be `i32`, but is `t`
--!   note at 28 <t>: the module defines it here
--!   note at 28 <t>: the module type requires it here
--! error at 21 <(n: number) -> {}>: `one` must have the type `i32`, but has `t`
--!   note at 34 <one>: the module defines it here
--!   note at 34 <one>: the module type requires it here
module gives_less : number -> number = \(n: number) -> {type t = i32}
--! error at 21 <number -> number>: the module lacks the value `one`
--!   note at 34 <one>: the module type requires it here
module opened = {open sealed}
--! error at 23 <sealed>: a parametric module cannot be opened
