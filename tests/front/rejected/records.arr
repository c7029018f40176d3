-- A record has exactly the fields of its type, and that type must be known in full.
def missing : {a: i32, b: i32} = {a = 1}
--! error at 34 <{a = 1}>: expected `{a: i32, b: i32}`, found `{a: i32}`
--!   note: only one of them has the field `b`
--!   note at 15 <{a: i32, b: i32}>: the result's type is declared here
def extra : {a: i32} = {a = 1, b = 2}
--! error at 24 <{a = 1, b = 2}>: expected `{a: i32}`, found `{a: i32, b: {number}}`
--!   note: only one of them has the field `b`
--!   note at 13 <{a: i32}>: the result's type is declared here
def tuple_field (t: (i32, i32)) = t.2
--! error at 37 <2>: the type `(i32, i32)` has no field `2`
def ambiguous r = r.x
--! error at 21 <x>: the type `{x: _, ...}` is ambiguous; annotate it with all its fields
def conflicting r = (r.x, r : {y: i32})
--! error at 27 <r>: expected `{y: i32}`, found `{x: _, ...}`
--!   note: only one of them has the field `x`
--!   note at 24 <x>: this makes it `{x: _, ...}`
--!   note at 31 <{y: i32}>: the type is declared here
def update_field (r: {a: i32}) = r with b = 1
--! error at 41 <b>: the type `{a: i32}` has no field `b`
def update_type (r: {a: i32}) = r with a = true
--! error at 44 <true>: expected `i32`, found `bool`
--!   note at 33 <r>: it replaces a part of this `{a: i32}`
