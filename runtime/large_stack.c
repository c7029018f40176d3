// large_stack.c: see large_stack.h.
#define _XOPEN_SOURCE 700 // NOLINT(bugprone-reserved-identifier): for sigaltstack.
#include "runtime/large_stack.h"

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    LARGEST_STACK = 1 << 30,
    SMALLEST_STACK = 1 << 24,
    GUARD_BYTES = 1 << 20,
    SIGNAL_STACK_BYTES = 60000, // An unusual size tells ours from one that a driver installs.
};

typedef struct {
    // First, so that the handler finds the task through sigaltstack and needs no global.
    char signal_stack[SIGNAL_STACK_BYTES];
    int (*work)(void *);
    void *data;
    const char *overflow_message;
    uintptr_t stack_top;
    size_t stack_bytes;
} Task;

// Any other fault happens again on return, and then ends the process as usual.
static void report_overflow(int signal_number, siginfo_t *fault, void *context) {
    (void)signal_number, (void)context;
    stack_t stack;
    if (sigaltstack(NULL, &stack) != 0 || stack.ss_size != SIGNAL_STACK_BYTES) return;
    const Task *task = stack.ss_sp;
    if (task->stack_top - (uintptr_t)fault->si_addr > task->stack_bytes + GUARD_BYTES) return;
    ssize_t written = write(STDERR_FILENO, task->overflow_message, strlen(task->overflow_message));
    (void)written;
    _exit(1);
}

// A handler that is there already, such as a sanitizer's, stays.
static void watch_for_overflow(Task *task) {
    struct sigaction action;
    if (sigaction(SIGSEGV, NULL, &action) != 0 || action.sa_handler != SIG_DFL) return;
    action.sa_sigaction = report_overflow;
    action.sa_flags = (int)(SA_SIGINFO | SA_ONSTACK | SA_RESETHAND);
    stack_t stack = {.ss_sp = task->signal_stack, .ss_size = sizeof task->signal_stack};
    if (sigaltstack(&stack, NULL) == 0) sigaction(SIGSEGV, &action, NULL);
}

static int run_watched(void *data) {
    Task *task = data;
    task->stack_top = (uintptr_t)__builtin_frame_address(0);
    watch_for_overflow(task);
    return task->work(task->data);
}

typedef struct {
    int (*work)(void *);
    void *data;
    int result;
} Job;

static void *run_job(void *data) {
    Job *job = data;
    job->result = job->work(job->data);
    return NULL;
}

static bool run_on_own_thread(Job *job, size_t stack_bytes) {
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0) return false;
    pthread_t thread;
    bool started = pthread_attr_setstacksize(&attributes, stack_bytes) == 0 &&
                   pthread_attr_setguardsize(&attributes, GUARD_BYTES) == 0 &&
                   pthread_create(&thread, &attributes, run_job, job) == 0;
    pthread_attr_destroy(&attributes);
    if (started) pthread_join(thread, NULL);
    return started;
}

// Lowers `*stack_bytes` until a thread starts.
static bool run_on_largest_stack(Job *job, size_t *stack_bytes) {
    struct rlimit address_space; // Under a limit, most of it must be left for the heap.
    if (getrlimit(RLIMIT_AS, &address_space) == 0 && address_space.rlim_cur / 8 < *stack_bytes)
        *stack_bytes = address_space.rlim_cur / 8;
    for (; *stack_bytes >= SMALLEST_STACK; *stack_bytes /= 4)
        if (run_on_own_thread(job, *stack_bytes)) return true;
    return false;
}

int arr_with_large_stack(int (*work)(void *), void *data, const char *overflow_message) {
    Task task = {.work = work,
                 .data = data,
                 .overflow_message = overflow_message,
                 .stack_bytes = LARGEST_STACK};
    Job job = {run_watched, &task, 0};
    return run_on_largest_stack(&job, &task.stack_bytes) ? job.result : work(data);
}

bool arr_on_large_stack(int (*work)(void *), void *data) {
    size_t stack_bytes = LARGEST_STACK;
    return run_on_largest_stack(&(Job){work, data, 0}, &stack_bytes);
}
