/* A reader driver for pcscd that decides nothing. It puts each call to the test (readers.py), over the socket that the
 * reader's DEVICENAME names: a letter, the slot, a number and some bytes go out; a result and some bytes come back. */
#include <ifdhandler.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

/* The upper half of a Lun counts readers, and the lower half their slots. */
static struct sockaddr_un tests[PCSCLITE_MAX_READERS_CONTEXTS];

static RESPONSECODE ask(DWORD lun, char call, DWORD number, void *data, DWORD size, void *reply, DWORD *reply_size) {
    uint32_t header[] = {call, lun & 0xFFFF, number}, result = IFD_NO_SUCH_DEVICE;
    struct iovec out[] = {{header, sizeof header}, {data, size}};
    struct iovec in[] = {{&result, sizeof result}, {reply, reply_size ? *reply_size : 0}};
    int link = socket(AF_UNIX, SOCK_SEQPACKET, 0);
    ssize_t received = 0;
    if (connect(link, (struct sockaddr *)&tests[lun >> 16], sizeof *tests) == 0 && writev(link, out, 2) > 0)
        received = readv(link, in, 2);
    close(link);
    if (reply_size) *reply_size = received > 4 ? received - 4 : 0;
    return result;
}

static RESPONSECODE wait_for_change(DWORD lun, int milliseconds) { return ask(lun, 'w', milliseconds, 0, 0, 0, 0); }
static RESPONSECODE stop_waiting(DWORD lun) { return ask(lun, 's', 0, 0, 0, 0, 0); }

RESPONSECODE IFDHCreateChannelByName(DWORD lun, LPSTR path) {
    tests[lun >> 16].sun_family = AF_UNIX;
    snprintf(tests[lun >> 16].sun_path, sizeof tests->sun_path, "%s", path);
    return IFD_SUCCESS;
}

RESPONSECODE IFDHGetCapabilities(DWORD lun, DWORD tag, PDWORD size, PUCHAR value) {
    RESPONSECODE result = ask(lun, 'a', tag, 0, 0, value, size);
    if (result == IFD_SUCCESS && (tag == TAG_IFD_POLLING_THREAD_WITH_TIMEOUT || tag == TAG_IFD_STOP_POLLING_THREAD)) {
        *(void **)value = tag == TAG_IFD_STOP_POLLING_THREAD ? (void *)stop_waiting : (void *)wait_for_change;
        *size = sizeof(void *);
    }
    return result;
}

RESPONSECODE IFDHPowerICC(DWORD lun, DWORD action, PUCHAR atr, PDWORD size) {
    *size = MAX_ATR_SIZE;
    return ask(lun, 'p', action, 0, 0, atr, size);
}

RESPONSECODE IFDHTransmitToICC(DWORD lun, SCARD_IO_HEADER protocol, PUCHAR command, DWORD size, PUCHAR answer,
                               PDWORD answer_size, PSCARD_IO_HEADER unused) {
    return ask(lun, 't', protocol.Protocol, command, size, answer, answer_size);
}

RESPONSECODE IFDHControl(DWORD lun, DWORD code, PUCHAR data, DWORD size, PUCHAR reply, DWORD room, LPDWORD reply_size) {
    *reply_size = room;
    return ask(lun, 'c', code, data, size, reply, reply_size);
}

RESPONSECODE IFDHICCPresence(DWORD lun) { return ask(lun, 'i', 0, 0, 0, 0, 0); }
RESPONSECODE IFDHCreateChannel(DWORD lun, DWORD channel) { return IFD_COMMUNICATION_ERROR; }
RESPONSECODE IFDHCloseChannel(DWORD lun) { return IFD_SUCCESS; }
RESPONSECODE IFDHSetCapabilities(DWORD lun, DWORD tag, DWORD size, PUCHAR value) { return IFD_NOT_SUPPORTED; }
RESPONSECODE IFDHSetProtocolParameters(DWORD lun, DWORD protocol, UCHAR flags, UCHAR a, UCHAR b, UCHAR c) {
    return IFD_SUCCESS;
}
