-- A type parameter is rigid within its function and means nothing outside it.
def rigid 'a 'b (x: a) (_: b) : b = x
--! error at 37 <x>: expected `b`, found `a`
--!   note at 33 <b>: the result's type is declared here
def escapes x = let choose 't (y: t) = if true then x else y in choose
--! error at 60 <y>: expected `_`, found `t`
--!   note at 29 <t>: the type `t` would be needed outside its scope
--!   note at 53 <x>: all branches must have the type of the first
def local_functions_have_one_type = let same x = x in (same 1i32, same true)
--! error at 72 <true>: expected `i32`, found `bool`
--!   note at 46 <x>: `same` declares the parameter here
