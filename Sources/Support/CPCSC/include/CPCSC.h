// libpcsclite is loaded at the first use of a reader, so that a worker without readers starts on a machine without it.
#include <stdbool.h>
#include <PCSC/winscard.h>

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

bool load_pcsc_library(PCSCLibrary *library);
