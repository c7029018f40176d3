-- A constructor belongs to a sum type that must be known in full, and carries all its payload.
type shape = #circle f32 | #square f32 | #point

def ambiguous = #circle 1f32
--! error at 17 <#circle 1f32>: the type `#circle f32 | ...` is ambiguous; annotate it with all its constructors
def unknown : shape = #triangle
--! error at 23 <#triangle>: expected `#circle f32 | #point | #square f32`, found `#triangle | ...`
--!   note: only one of them has the constructor `#triangle`
--!   note at 15 <shape>: the result's type is declared here
def payload : shape = #circle 1 2
--! error at 23 <#circle 1 2>: expected `#circle f32 | #point | #square f32`, found `#circle {number} {number} | ...`
--!   note: they differ in how many values `#circle` carries
--!   note at 15 <shape>: the result's type is declared here
def misspelt (s: shape) = match s case #cirlce r -> r case _ -> 0
--! error at 33 <s>: expected `#cirlce _ | ...`, found `#circle f32 | #point | #square f32`
--!   note: only one of them has the constructor `#cirlce`
--!   note: did you mean `#circle`?
--!   note at 40 <#cirlce r>: this makes it `#cirlce _ | ...`
