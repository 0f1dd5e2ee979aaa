// The few Linux calls that Swift's Glibc module leaves out.

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

size_t malloc_usable_size(void *block);
int pipe2(int ends[2], int flags);
int accept4(int listener, struct sockaddr *address, socklen_t *size, int flags);

// Starts a program from the PATH, with these as its stdin and stdout, and no other descriptor of ours. Unlike one from
// `posix_spawn`, it gets SIGTERM when the calling thread ends, even by SIGKILL. Returns its id, or -1 and `errno`.
pid_t spawn_dependent(char *const *arguments, int input, int output, bool has_own_session);

// The C library's `free`, in a program linked with `--wrap=free`.
void __real_free(void *block);

// Swift cannot call the variadic `prctl`.
static inline int set_undumpable(void) { return prctl(PR_SET_DUMPABLE, 0, 0, 0, 0); }

// Swift hides `fork`, which is safe only while a process has one thread.
static inline int fork_before_threads(void) { return fork(); }

// Keeps a new thread off the caller's CPU, if the process may use another.
void avoid_this_cpu(pthread_attr_t *attributes);
