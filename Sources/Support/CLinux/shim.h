// The few Linux calls that Swift's Glibc module leaves out.
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

size_t malloc_usable_size(void *block);

// The C library's `free`, in a program linked with `--wrap=free`.
void __real_free(void *block);

// Swift cannot call the variadic `prctl`.
static inline int set_undumpable(void) { return prctl(PR_SET_DUMPABLE, 0, 0, 0, 0); }

// Swift hides `fork`, which is safe only while a process has one thread.
static inline int fork_before_threads(void) { return fork(); }
