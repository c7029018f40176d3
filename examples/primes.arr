-- The primes below n, by a sieve: how many there are, and the largest.
--
--     echo 10000000 | arrc run examples/primes.arr
-- ==
-- input { 2i64 } output { 0i64 0i64 }
-- input { 10i64 } output { 4i64 7i64 }
-- input { 1000i64 } output { 168i64 997i64 }

-- Marks the multiples of p, from its square on, as composite.
def strike [n] (p: i64) (is_prime: *[n]bool) : *[n]bool =
  let count = (n - 1) / p - p + 1
  in scatter is_prime (tabulate count (\i -> p * (p + i))) (replicate count false)

def sieve (n: i64) : [n]bool =
  let (is_prime, _) =
    loop (is_prime, p) = (tabulate n (>= 2), 2) while p * p < n do
      (if is_prime[p] then strike p is_prime else is_prime, p + 1)
  in is_prime

entry main (n: i64) : (i64, i64) =
  let is_prime = sieve n
  let primes = filter (\i -> is_prime[i]) (iota n)
  in (length primes, reduce i64.max 0 primes)
