-- An abbreviation declares what it hides, and is applied to arguments of the right kinds.
type vector [n] 't = [n]t
type~ list = []i32

type hides_sizes = []i32
--! error at 20 <[]i32>: this may hide existential sizes, so `hides_sizes` must be declared `type~`
type~ hides_function = i32 -> i32
--! error at 24 <i32 -> i32>: this may hide a function, so `hides_function` must be declared `type^`
type lists = [3]list
--! error at 17 <list>: an array element cannot be of this type, which may hide existential sizes
type lifted_argument = vector [2] (i32 -> i32)
--! error at 24 <vector [2] (i32 -> i32)>: this makes an array whose elements may hide a function: `[](i32 -> i32)`
type unused_size [n] = i32
--! error at 19 <n>: the size parameter `n` is never used
type too_few = vector [2]
--! error at 16 <vector [2]>: the type `vector` takes 2 arguments, but is given 1
--!   note at 6 <vector>: it is declared here
type wrong_kind = vector i32 i32
--! error at 26 <i32>: expected a size in brackets for the parameter `n` of `vector`
--!   note at 14 <n>: it is declared here
type^ not_witnessed = ?[n].[n]i32 -> i32
--! error at 25 <n>: the existential size `n` is not the size of any array here
--!   note: a function does not carry its sizes, but `[n]()` would
type^ anonymous_not_witnessed = []i32 -> i32
--! error at 33 <[]i32>: this anonymous size is not the size of any array in a `anonymous_not_witnessed`
type recursive = (i32, recursive)
--! error at 24 <recursive>: unknown type `recursive`
