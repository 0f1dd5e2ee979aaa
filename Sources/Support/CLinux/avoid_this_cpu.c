// In C, because Swift imports neither the macros of cpu_set_t nor GNU's extensions.
#define _GNU_SOURCE
#include "CLinux.h"

#include <sched.h>

void avoid_this_cpu(pthread_attr_t *attributes) {
    // A filter of system calls may kill for this one, as systemd's common `~@resources` does.
    if (prctl(PR_GET_SECCOMP) != 0) return;
    cpu_set_t others;
    int own = sched_getcpu();
    if (own < 0 || sched_getaffinity(0, sizeof others, &others) < 0) return;
    CPU_CLR(own, &others);
    if (CPU_COUNT(&others) > 0) pthread_attr_setaffinity_np(attributes, sizeof others, &others);
}
