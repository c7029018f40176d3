// Shuffles, votes and barriers that compute, in full and partial warps; and reconvergence.
// run: exchange 1 48
KERNEL(exchange) {
    int t = counting[threadIdx.x], lane = t % 32;
    unsigned all = t < 32 ? ~0u : 0xFFFF;
    assert(__shfl_sync(all, t, 3, 8) == t / 8 * 8 + 3);
    assert(__shfl_up_sync(all, t, 2, 16) == (t % 16 < 2 ? t : t - 2));
    assert(__shfl_down_sync(all, t, 5, 16) == (t % 16 > 10 ? t : t + 5));
    assert(__shfl_xor_sync(all, 0.5 + t, 6) == 0.5 + (t ^ 6));
    assert(__ballot_sync(all, t % 4 == 1) == (0x22222222 & all));
    assert(__all_sync(all, t < 40) == (t < 32) && __any_sync(all, t == 40) == (t >= 32));
    assert(__uni_sync(all, t > 35) == (t < 32));
    assert(__match_any_sync(all, (long long)(t % 2) << 40) == (0x55555555u << t % 2 & all));
    int same;
    assert(__match_all_sync(all, t / 40, &same) == (t < 32 ? all : 0) && same == (t < 32));
    assert(__reduce_min_sync(all, 3 - t) == (t < 32 ? -28 : -44));
    assert(__reduce_or_sync(0xFFu << lane / 8 * 8, 1u << lane) == 0xFFu << lane / 8 * 8);
    assert(__syncthreads_count(t % 3 == 0) == 16 && __syncthreads_or(t == 47));
    assert(__syncthreads_and(t < 48) && !__syncthreads_and(t < 47));
    unsigned below;
    asm("mov.u32 %0, %%lanemask_lt;" : "=r"(below));
    assert(__popc(below) == lane);
    int total = 0;
    for (int i = 0; i < t; i++)
        total += __builtin_expect(i % 7 == t % 5, 0) ? (int)sinf(1e9f * i) : counting[1];
    fresh[t] = total;
    assert(__activemask() == all);
}
