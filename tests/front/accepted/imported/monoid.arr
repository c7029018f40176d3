-- Imported by modules.arr. Only the main file is warned of unused names, or has entry points.
module type monoid = {
  type t
  val zero : t
  val add : t -> t -> t
}

def main unused = ()
