// large_stack.c: see large_stack.h.
#include "runtime/large_stack.h"

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/resource.h>

typedef struct {
    int (*work)(void *);
    void *data;
    int result;
} Task;

static void *run_task(void *data) {
    Task *task = data;
    task->result = task->work(task->data);
    return NULL;
}

static bool run_on_stack_of(size_t bytes, Task *task) {
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0) return false;
    pthread_t thread;
    bool started = pthread_attr_setstacksize(&attributes, bytes) == 0 &&
                   pthread_create(&thread, &attributes, run_task, task) == 0;
    pthread_attr_destroy(&attributes);
    if (started) pthread_join(thread, NULL);
    return started;
}

int arr_with_large_stack(int (*work)(void *), void *data) {
    size_t bytes = (size_t)1 << 30;
    struct rlimit address_space; // Under a limit, most of it must be left for the heap.
    if (getrlimit(RLIMIT_AS, &address_space) == 0 && address_space.rlim_cur / 8 < bytes)
        bytes = address_space.rlim_cur / 8;
    Task task = {work, data, 0};
    for (; bytes >= (size_t)1 << 24; bytes /= 4)
        if (run_on_stack_of(bytes, &task)) return task.result;
    return work(data);
}
