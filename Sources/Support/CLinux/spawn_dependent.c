// In C, because Swift's runtime must not run between `vfork` and `exec`.
#include "CLinux.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

// Returns only if it fails.
static void become(char *const *arguments, int input, int output, bool has_own_session, pid_t parent) {
    // The worker blocks and ignores signals that the child must feel.
    for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL);
    if (prctl(PR_SET_PDEATHSIG, SIGTERM) < 0 || getppid() != parent) return;
    if (has_own_session && setsid() < 0) return;
    if (dup2(input, STDIN_FILENO) < 0 || dup2(output, STDOUT_FILENO) < 0) return;
    // Libraries, such as the TPM's, and whoever started this process leave descriptors without close-on-exec.
    closefrom(STDERR_FILENO);
    if (open("/dev/null", O_WRONLY) < 0) return;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execvp(arguments[0], arguments);
}

pid_t spawn_dependent(char *const *arguments, int input, int output, bool has_own_session) {
    // No handler of ours may run in the child, which shares our memory.
    sigset_t all, blocked;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &blocked);
    volatile int failure = 0;
    pid_t parent = getpid();
    pid_t child = vfork();
    if (child == 0) {
        become(arguments, input, output, has_own_session, parent);
        failure = errno;
        _exit(127);
    }
    if (child < 0) failure = errno;
    pthread_sigmask(SIG_SETMASK, &blocked, NULL);
    if (failure == 0) return child;
    if (child > 0) waitpid(child, NULL, 0);
    errno = failure;
    return -1;
}
