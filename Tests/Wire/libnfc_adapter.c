// Preloaded into libfreefare's programs, it stands for libnfc and reaches a MIFARE Classic through PC/SC.
#include <nfc/nfc.h>
#include <string.h>
#include <winscard.h>

static SCARDCONTEXT service;
static SCARDHANDLE card;
static DWORD protocol;
static uint8_t answer[64];

// The length of the answer's data, or -1.
static int exchange(const uint8_t *command, size_t length) {
    DWORD size = sizeof answer;
    if (SCardTransmit(card, SCARD_PCI_T1, command, length, NULL, answer, &size) || answer[size - 2] != 0x90) return -1;
    return size - 2;
}

void nfc_init(nfc_context **context) {
    SCardEstablishContext(SCARD_SCOPE_SYSTEM, NULL, NULL, &service);
    *context = (nfc_context *)&service;
}

nfc_device *nfc_open(nfc_context *context, const nfc_connstring name) {
    LONG failure = SCardConnect(service, "Virtual PCD 00 00", SCARD_SHARE_SHARED, SCARD_PROTOCOL_T1, &card, &protocol);
    return failure ? NULL : (nfc_device *)&card;
}

size_t nfc_list_devices(nfc_context *context, nfc_connstring names[], size_t most) {
    strcpy(names[0], "pcsc");
    return 1;
}

int nfc_initiator_list_passive_targets(nfc_device *device, const nfc_modulation kind, nfc_target found[], const size_t most) {
    uint8_t atr[MAX_ATR_SIZE];
    DWORD size = sizeof atr;
    SCardStatus(card, NULL, NULL, NULL, NULL, atr, &size);
    found[0] = (nfc_target){.nm = kind, .nti.nai.btSak = atr[14] == 2 ? 0x18 : 0x08};
    found[0].nti.nai.szUidLen = exchange((uint8_t[]){0xFF, 0xCA, 0, 0, 0}, 5);
    memcpy(found[0].nti.nai.abtUid, answer, 4);
    return 1;
}

int nfc_initiator_select_passive_target(
    nfc_device *device, const nfc_modulation kind, const uint8_t *uid, const size_t length, nfc_target *found) {
    return SCardReconnect(card, SCARD_SHARE_SHARED, SCARD_PROTOCOL_T1, SCARD_RESET_CARD, &protocol) ? NFC_EIO : 1;
}

int nfc_initiator_transceive_bytes(
    nfc_device *device, const uint8_t *frame, const size_t length, uint8_t *reply, const size_t most, int timeout) {
    uint8_t command[21] = {0xFF, frame[0] == 0x30 ? 0xB0 : 0xD6, 0, frame[1], 16};
    int size;
    if (frame[0] == 0x30 || frame[0] == 0xA0) {
        memcpy(command + 5, frame + 2, length - 2);
        size = exchange(command, 3 + length);
    } else {
        uint8_t load[11] = {0xFF, 0x82, 0, 0, 6};
        memcpy(load + 5, frame + 2, 6);
        exchange(load, sizeof load);
        size = exchange((uint8_t[]){0xFF, 0x86, 0, 0, 5, 1, 0, frame[1], frame[0], 0}, 10);
    }
    if (size > 0) memcpy(reply, answer, size);
    return size < 0 ? NFC_EMFCAUTHFAIL : size;
}

int nfc_initiator_init(nfc_device *device) { return 0; }
int nfc_initiator_deselect_target(nfc_device *device) { return 0; }
int nfc_device_set_property_bool(nfc_device *device, const nfc_property property, const bool value) { return 0; }
int nfc_device_get_last_error(const nfc_device *device) { return NFC_EMFCAUTHFAIL; }
void nfc_perror(const nfc_device *device, const char *text) {}
const char *nfc_strerror(const nfc_device *device) { return "the tag refused"; }
void nfc_close(nfc_device *device) { SCardDisconnect(card, SCARD_RESET_CARD); }
void nfc_exit(nfc_context *context) {}
