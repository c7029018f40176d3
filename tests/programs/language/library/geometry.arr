-- Imported by ../modules.arr.

open import "units"

local def secret = 99i32
def perimeter (w: i32) (h: i32) = 2 * (w + h) * scale
entry not_an_entry_point (x: i32) = x + secret
