// libpcsclite is loaded at the first use of a reader, so that a worker without readers starts on a machine without it.
#include <dlfcn.h>
#include <stdbool.h>
#include <stddef.h>
#include <winscard.h>

#define CARDPIPE_PCSC_CALLS(CALL)                  \
    CALL(establishContext, SCardEstablishContext) \
    CALL(releaseContext, SCardReleaseContext)     \
    CALL(listReaders, SCardListReaders)           \
    CALL(getStatusChange, SCardGetStatusChange)   \
    CALL(connect, SCardConnect)                   \
    CALL(reconnect, SCardReconnect)               \
    CALL(disconnect, SCardDisconnect)             \
    CALL(beginTransaction, SCardBeginTransaction) \
    CALL(endTransaction, SCardEndTransaction)     \
    CALL(transmit, SCardTransmit)                 \
    CALL(control, SCardControl)                   \
    CALL(getAttrib, SCardGetAttrib)               \
    CALL(describe, pcsc_stringify_error)

// Each member has the type that the library's own header gives its function.
typedef struct {
#define CARDPIPE_MEMBER(member, function) __typeof__(function) *member;
    CARDPIPE_PCSC_CALLS(CARDPIPE_MEMBER)
} PCSCLibrary;

static inline bool load_pcsc_library(PCSCLibrary *library) {
    if (!dlopen("libpcsclite.so.1", RTLD_NOW | RTLD_GLOBAL)) return false;
    // Looked up in the whole process, so that a preloaded tracer such as pcsc-spy still comes first.
    void *process = dlopen(NULL, RTLD_NOW);
#define CARDPIPE_FIND(member, function) if (!(library->member = dlsym(process, #function))) return false;
    CARDPIPE_PCSC_CALLS(CARDPIPE_FIND)
    return true;
}
