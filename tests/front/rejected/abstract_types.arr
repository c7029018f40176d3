-- An abstract type is new each time, and hides no more than it is declared to.
module type boxed = {type t val value : t val show : t -> i32}
module first : boxed = {type t = i32 def value = 1i32 def show (x: i32) = x}
module second : boxed = first

def seen_through : i32 = first.value
--! error at 26 <first.value>: expected `i32`, found `first.t`
--!   note at 20 <i32>: the result's type is declared here
def mixed = first.show second.value
--! error at 24 <second.value>: expected `first.t`, found `second.t`
--!   note at 13 <first.show>: it is argument 1 of `first.show`, which here has the type `first.t -> i32`
module hides_sizes : {type t} = {type~ t = []i32}
--! error at 22 <{type t}>: the type `t` may hide sizes, but is not specified with `type~`
--!   note at 40 <t>: the module defines it here
--!   note at 28 <t>: the module type requires it here
module hides_function : {type~ t} = {type^ t = i32 -> i32}
--! error at 25 <{type~ t}>: the type `t` may hide a function, but is not specified with `type^`
--!   note at 44 <t>: the module defines it here
--!   note at 32 <t>: the module type requires it here
module wrong_parameters : {type t 'a} = {type t = i32}
--! error at 27 <{type t 'a}>: the type `t` has the wrong parameters
--!   note at 47 <t>: the module defines it here
--!   note at 33 <t>: the module type requires it here
module unreadable_size : {type t [n]} = {type t [n] = [n + 1]i32}
--! error at 26 <{type t [n]}>: the type `t` has a size parameter that is not the size of any array in it
--!   note at 47 <t>: the module defines it here
--!   note at 32 <t>: the module type requires it here
module hidden_constant : {type~ t val empty : t} = {type~ t = []i32 def empty : [0]i32 = []}
--! error at 26 <{type~ t val empty : t}>: the constant `empty` cannot have a type with existential sizes: `?[size1].[size1]i32`
--!   note at 73 <empty>: the module defines it here
--!   note at 39 <empty>: the module type requires it here
module type refined_twice = boxed with t = i32 with t = f32
--! error at 53 <t>: `t` is not an abstract type, so it cannot be refined
--!   note at 27 <t>: it is declared here
module type refined_wrongly = boxed with t 'a = a
--! error at 42 <t>: this refinement of `t` has the wrong parameters
--!   note at 27 <t>: it is declared here
module type refined_missing = boxed with u = i32
--! error at 42 <u>: the module type has no type `u`
