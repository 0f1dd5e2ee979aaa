// The few Linux calls that Swift's Glibc module leaves out.
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>

size_t malloc_usable_size(void *block);

// The C library's `free`, in a program linked with `--wrap=free`.
void __real_free(void *block);

// Swift cannot call the variadic `prctl`.
static inline int set_undumpable(void) { return prctl(PR_SET_DUMPABLE, 0, 0, 0, 0); }
