-- A name that does not exist is reported once, with the nearest one that does.
type point = {height: f32, width: f32}
module shapes = {def area (p: point) = p.height * p.width}
module type measured = {val area : point -> f32}

def value (numbers: []i32) = lenght numbers
--! error at 30 <lenght>: unknown name `lenght`
--!   note: did you mean `length`?
def local_value (total: i32) = totl + 1
--! error at 32 <totl>: unknown name `totl`
--!   note: did you mean `total`?
def nothing_near = zzzzzz
--! error at 20 <zzzzzz>: unknown name `zzzzzz`
def member (p: point) = shapes.aera p
--! error at 32 <aera>: `shapes` has no member `aera`
--!   note: did you mean `area`?
def qualifier (p: point) = shapse.area p
--! error at 28 <shapse>: unknown name `shapse`
--!   note: did you mean `shapes`?
def in_type (p: piont) = p
--! error at 17 <piont>: unknown type `piont`
--!   note: did you mean `point`?
def field (p: point) = p.hieght
--! error at 26 <hieght>: the type `{height: f32, width: f32}` has no field `hieght`
--!   note: did you mean `height`?
module signature : measurd = shapes
--! error at 20 <measurd>: unknown module type `measurd`
--!   note: did you mean `measured`?
def defined_later = afterwards
--! error at 21 <afterwards>: unknown name `afterwards`
def afterwards = 1i32
