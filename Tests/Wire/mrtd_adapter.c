// Runs libmrtd as a passport reader whose card is on stdio, by standing in for the one libnfc call that it makes.
// Usage: mrtd_adapter MRZ_INFORMATION FILE_ID...
// It prints "apdu HEX" and reads the length of the answer and its hex; for each file it prints "file HEX".
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int mrtd_bac_keyhandshake(void *device, const char *information, uint8_t *enc, uint8_t *mac, uint64_t *counter);
int mrtd_fileread_read(void *device, const uint8_t *id, uint8_t *out, int *size, uint8_t *enc, uint8_t *mac,
                       uint64_t *counter);

static void report(const char *kind, const uint8_t *bytes, size_t count) {
    printf("%s ", kind);
    for (size_t i = 0; i < count; i++) printf("%02X", bytes[i]);
    printf("\n");
    fflush(stdout);
}

int nfc_initiator_transceive_bytes(void *device, const uint8_t *command, size_t count, uint8_t *answer, size_t room,
                                   int timeout) {
    report("apdu", command, count);
    size_t size;
    if (scanf("%zu", &size) != 1 || size > room) exit(3);
    for (size_t i = 0; i < size; i++)
        if (scanf("%2hhx", &answer[i]) != 1) exit(3);
    return (int)size;
}

int main(int argc, char **argv) {
    static uint8_t content[1 << 16];
    uint8_t enc[16], mac[16];
    uint64_t counter;
    if (mrtd_bac_keyhandshake(NULL, argv[1], enc, mac, &counter) < 0) return 1;
    for (int i = 2; i < argc; i++) {
        unsigned long number = strtoul(argv[i], NULL, 16);
        const uint8_t id[] = {number >> 8, number & 0xFF};
        int size;
        if (mrtd_fileread_read(NULL, id, content, &size, enc, mac, &counter) < 0) return 2;
        report("file", content, size);
    }
    return 0;
}
