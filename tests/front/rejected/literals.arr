-- A literal without a suffix must fit the type that it is given.
def limits : (i8, i8, u8, u64, f32) = (127, -128, 255, 18446744073709551615, 3.4e38)
def bits = (0xffi8, -1u8, 0b11111111i8)
def wraps = 256u8
--! warning at 13 <256u8>: this literal is out of range for `u8`, and becomes 0u8
def turns = 3000000000i32
--! warning at 13 <3000000000i32>: this literal is out of range for `i32`, and becomes -1294967296i32
def overflows = 1e39f32
--! warning at 17 <1e39f32>: this literal is out of range for `f32`, and becomes f32.inf
def half : f16 = 70000
--! warning at 18 <70000>: this literal is out of range for `f16`, and becomes f16.inf

def high : i8 = 128
--! error at 17 <128>: this literal is out of range for `i8`
def low : i8 = -129
--! error at 16 <-129>: this literal is out of range for `i8`
def negative : u32 = -1
--! error at 22 <-1>: this literal is out of range for `u32`
def beyond_64_bits : u64 = 18446744073709551616
--! error at 28 <18446744073709551616>: this literal is out of range for `u64`
def infinite : f32 = 1e39
--! error at 22 <1e39>: this literal is out of range for `f32`
def in_pattern (x: u8) = match x case 300 -> true case _ -> false
--! error at 39 <300>: this literal is out of range for `u8`
