-- Unused names are warned of, unless they start with an underscore or only count iterations.
def parameter (used: i32) (unused: i32) (_ignored: i32) = used
--! warning at 28 <unused>: `unused` is never used
def locals (x: i32) =
  let (a, b) = (x, x)
--! warning at 11 <b>: `b` is never used
  let helper y = y + x
--! warning at 7 <helper>: `helper` is never used
  in loop a for i < 3 do a + 1

-- An earlier definition wins over recursion.
def reverse (xs: []i32) = reverse (reverse xs)
--! warning at 27 <reverse>: `reverse` means its earlier definition here, and is not recursive

-- A `local` definition has no user but its own file or module.
local def forgotten (x: i32) = x
--! warning at 11 <forgotten>: `forgotten` is never used
local def remembered (x: i32) = x
module counter = {
  local def step = 1i32
--! warning at 13 <step>: `step` is never used
  def next (x: i32) = remembered x + 1
}
