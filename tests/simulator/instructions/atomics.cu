// Every atomic operation, from many blocks at once.
// run: update 5 50
// run: check 1 1
typedef unsigned long long u64;

KERNEL(update) {
    int i = blockIdx.x * 50 + threadIdx.x;
    unsigned *words = (unsigned *)zeros;
    atomicSub(&zeros[0], i);
    atomicMin(&zeros[1], 100 - i);
    atomicMax(&words[2], 100u - i);
    atomicOr(&words[3], 1u << i % 20);
    atomicAnd(&counting[255], ~(1 << i % 4));
    atomicXor(&words[4], i);
    atomicInc(&words[5], 99);
    atomicDec(&words[6], 99);
    atomicAdd(&words[8], atomicExch(&words[7], i));
    atomicAdd((float *)&zeros[9], 0.5f);
    atomicAdd((double *)&zeros[10], 0.25);
    atomicAdd((u64 *)&zeros[12], 1ull << 31);
    atomicMin((long long *)&zeros[14], -((long long)i << 32));
    asm volatile("red.global.add.noftz.f16x2 [%0], %1;" ::"l"(&zeros[16]), "r"(0x40003C00));
    asm volatile("red.global.add.v2.f32 [%0], {%1, %2};" ::"l"(&zeros[18]), "f"(1.0f), "f"(2.0f));
    volatile unsigned short *half = (unsigned short *)&zeros[20] + i % 2;
    for (unsigned short old = *half, seen;
         (seen = atomicCAS((unsigned short *)half, old, old + 3)) != old;)
        old = seen;
}

KERNEL(check) {
    const int words[] = {-249 * 125, -149, -1, 0xFFFFF, 1, 50, 50};
    for (int i = 0; i < 7; i++) assert(zeros[i] == words[i]);
    assert(counting[255] == 240 && zeros[7] + zeros[8] == 249 * 125);
    assert(*(float *)&zeros[9] == 125 && *(double *)&zeros[10] == 62.5);
    assert(*(u64 *)&zeros[12] == 250ull << 31 && zeros[15] == -249 && zeros[16] == 0x5FD05BD0);
    assert(((float *)zeros)[18] == 250 && ((float *)zeros)[19] == 500 &&
           zeros[20] == 375 * 0x10001);
}
