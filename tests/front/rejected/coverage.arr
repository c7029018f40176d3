-- A match covers every value, and any other pattern cannot fail. The message has a missing case.
type option 't = #none | #some t

def constructor (x: option i32) = match x case #some v -> v
--! error at 41 <x>: this match has no case for `#none`
def nested (x: option (option bool)) =
  match x
--! error at 9 <x>: this match has no case for `#some (#some false)`
  case #none -> 0
  case #some #none -> 1
  case #some (#some true) -> 2
def diagonal (a: bool) (b: bool) = match (a, b) case (true, true) -> 1 case (false, false) -> 0
--! error at 42 <(a, b)>: this match has no case for `(false, true)`
def record (r: {on: bool, level: i32}) = match r case {on = false, level = _} -> 0
--! error at 48 <r>: this match has no case for `{level = _, on = true}`
def numbers (n: u8) = match n case 0 -> false case 1 -> true
--! error at 29 <n>: this match has no case for `_`
def mixed (a: option i32) (b: option i32) = match (a, b) case (#none, _) -> 0 case (_, #none) -> 1
--! error at 51 <(a, b)>: this match has no case for `(#some _, #some _)`
def in_let (x: option i32) = let (#some v) = x in v
--! error at 35 <#some v>: this pattern does not match `#none`; use `match`
def in_parameter (0: i32) = true
--! error at 19 <0: i32>: this pattern does not match `_`; use `match`
