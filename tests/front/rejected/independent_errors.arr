-- Each mistake gives one message: none hides the next, and none is echoed by its users.
def two_in_one (x: i32) =
  let a = x && true
--! error at 11 <x>: expected `bool`, found `i32`
--!   note at 13 <&&>: it is argument 1 of `&&`, which here has the type `bool -> bool -> bool`
  let b = undefined x
--! error at 11 <undefined>: unknown name `undefined`
  in (a, b + 1, b.field, b[0], x.0)
--! error at 34 <0>: the type `i32` has no field `0`

def user = two_in_one 1 + 2
type broken = missing
--! error at 15 <missing>: unknown type `missing`
def typed_user (x: broken) = x + 1

module lost = absent
--! error at 15 <absent>: unknown name `absent`
def member_user = lost.anything
module opener = {
  open lost
  def f = perhaps_from_lost
}
def still_checked = !1.5
--! error at 22 <1.5>: expected `{integer or bool}`, found `{float}`
