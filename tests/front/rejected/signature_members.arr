-- A module has every member of its module type, each with a type at least as general.
module type counter = {
  type t
  val zero : t
  val next : t -> t
}

module lacking : counter = {type t = i32}
--! error at 18 <counter>: the module lacks the value `zero`
--!   note at 7 <zero>: the module type requires it here
--! error at 18 <counter>: the module lacks the value `next`
--!   note at 7 <next>: the module type requires it here
module lacking_and_wrong : counter = {type t = i32 def zero = true}
--! error at 28 <counter>: the module lacks the value `next`
--!   note at 7 <next>: the module type requires it here
--! error at 28 <counter>: `zero` must have the type `i32`, but has `bool`
--!   note at 56 <zero>: the module defines it here
--!   note at 7 <zero>: the module type requires it here
module wrong_value : counter = {type t = i32 def zero = 0i32 def next (x: f32) = x}
--! error at 22 <counter>: `next` must have the type `i32 -> i32`, but has `f32 -> f32`
--!   note at 66 <next>: the module defines it here
--!   note at 7 <next>: the module type requires it here
module wrong_type : {type t = i32} = {type t = f32}
--! error at 21 <{type t = i32}>: the type `t` must be `i32`, but is `f32`
--!   note at 44 <t>: the module defines it here
--!   note at 27 <t>: the module type requires it here
module nested : {module inner: {val x : i32}} = {module inner = {def x = true}}
--! error at 17 <{module inner: {val x : i32}}>: `inner.x` must have the type `i32`, but has `bool`
--!   note at 70 <x>: the module defines it here
--!   note at 37 <x>: the module type requires it here
module less_general : {val first 'a 'b : a -> b -> a} = {def first 'a (x: a) (_: a) = x}
--! error at 23 <{val first 'a 'b : a -> b -> a}>: `first` must have the type `a -> b -> a`, but has `a -> a -> a`
--!   note at 62 <first>: the module defines it here
--!   note at 28 <first>: the module type requires it here
module wrong_size : {val same [n] : [n]i32 -> [n]i32} = {def same (xs: []i32) = tail xs}
--! error at 21 <{val same [n] : [n]i32 -> [n]i32}>: `same` must have the type `[n]i32 -> [n]i32`, but has `[n0]i32 -> [n0 - 1]i32`
--!   note at 62 <same>: the module defines it here
--!   note at 26 <same>: the module type requires it here
module consuming : {val f : [2]i32 -> i32} = {def f (xs: *[2]i32) = xs[0]}
--! error at 20 <{val f : [2]i32 -> i32}>: `f` must have the type `[2]i32 -> i32`, but has `*[2]i32 -> i32`
--!   note at 51 <f>: the module defines it here
--!   note at 25 <f>: the module type requires it here
module aliasing : {val f : [2]i32 -> *[2]i32} = {def f (xs: [2]i32) = xs}
--! error at 19 <{val f : [2]i32 -> *[2]i32}>: `f` must have the type `[2]i32 -> *[2]i32`, but has `[2]i32 -> [2]i32`
--!   note at 54 <f>: the module defines it here
--!   note at 24 <f>: the module type requires it here
module parametric : {} = \(m: {}) -> m
--! error at 21 <{}>: expected a plain module
module type anonymous = {val sum : []i32 -> i32}
--! error at 36 <[]i32>: a size here can be anonymous only in a function's result; name it with `[n]`
