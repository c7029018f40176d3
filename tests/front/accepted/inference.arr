-- Types are inferred from use, in any order, and top-level definitions are generalised.
def swap (a, b) = (b, a)
def swapped : ((bool, i32), (i32, f32)) = (swap (1, true), swap (1.5, 2))
def defaults = (1, 1.5)
def defaulted : (i32, f64) = defaults
def learnt_later r : {x: i32, y: bool} = r with x = r.x + 1
def compose f g x = g (f x)
def lifted : i32 = compose (+) (\add -> add 2) 1
def local_polymorphism = let same 't (x: t) = x in (same 1i32, same true)
def shadowed_operator (a: i32) = let (+) = (intrinsics.-) in a + 1
def constructors (c: bool) : #left i32 | #right = if c then #left 1 else #right
def exhaustive (a: bool) (b: #x | #y bool) =
  match (a, b)
  case (true, _) -> 0
  case (_, #x) -> 1
  case (false, #y true) -> 2
  case (_, #y false) -> 3
