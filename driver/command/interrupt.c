// interrupt.c: see interrupt.h. No global is needed: the kernel puts a signal's default action back
// when it delivers the signal, and that shows that it has come.
#include "driver/command/interrupt.h"

#include <signal.h>
#include <stddef.h>

static const int signals[] = {SIGINT, SIGTERM};

static void do_nothing(int signal_number) { (void)signal_number; }

void interrupt_catch(void) {
    struct sigaction action = {.sa_handler = do_nothing,
                               .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        sigaction(signals[i], &action, NULL);
}

bool interrupt_has_come(void) {
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
        struct sigaction action;
        if (sigaction(signals[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL) return true;
    }
    return false;
}
