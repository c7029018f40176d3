// A block's sum through shared memory needs both barriers, and may not count on lockstep.
// run: sum 8 256
// run: check 1 8
// fault 1: data race in shared memory
// fault 2: data race in shared memory
// fault 3: data race in shared memory
// fault 4: barrier divergence
KERNEL(sum) {
    __shared__ int partial[256];
    int t = threadIdx.x;
    partial[t] = counting[blockIdx.x * 256 + t];
    if (FAULT != 1) __syncthreads();
    for (int stride = 128; stride >= 32; stride /= 2) {
        if (FAULT == 4 && t >= stride) break;
        if (t < stride) partial[t] += partial[t + stride]; // [1] [2]
        if (FAULT != 2) __syncthreads();                   // [4]
    }
    if (t >= 32) return;
    for (int stride = 16; stride > 0; stride /= 2) {
        if (t < stride) partial[t] += partial[t + stride]; // [3]
        if (FAULT != 3) __syncwarp();
    }
    if (t == 0) fresh[blockIdx.x] = partial[0];
}

KERNEL(check) { assert(fresh[threadIdx.x] == threadIdx.x * 65536 + 255 * 128); }
