// The few Linux calls that Swift's Glibc module leaves out.
#include <spawn.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

size_t malloc_usable_size(void *block);
int pipe2(int ends[2], int flags);
int accept4(int listener, struct sockaddr *address, socklen_t *size, int flags);
int posix_spawn_file_actions_addclosefrom_np(posix_spawn_file_actions_t *actions, int lowest);

// The C library's `free`, in a program linked with `--wrap=free`.
void __real_free(void *block);

// Swift cannot call the variadic `prctl`.
static inline int set_undumpable(void) { return prctl(PR_SET_DUMPABLE, 0, 0, 0, 0); }

// Swift hides `fork`, which is safe only while a process has one thread.
static inline int fork_before_threads(void) { return fork(); }
