// libcrypto is called through a table. Binding it is a quarter of the start-up, which the worker leaves to another thread.
#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

#include <openssl/bn.h>
#include <openssl/cms.h>
#include <openssl/crypto.h>
#include <openssl/decoder.h>
#include <openssl/ec.h>
#include <openssl/encoder.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/kdf.h>
#include <openssl/provider.h>
#include <openssl/rand.h>
#include <openssl/rsa.h>
#include <openssl/x509v3.h>

#include "calls.h"

// Each member has the type that the library's own header gives its function.
typedef struct {
#define CARDPIPE_MEMBER(function) __typeof__(function) *function;
    CARDPIPE_CRYPTO_CALLS(CARDPIPE_MEMBER)
#undef CARDPIPE_MEMBER
} CryptoLibrary;

// After a failure, dlerror has the reason.
static inline bool load_crypto_library(CryptoLibrary *library) {
    void *handle = dlopen("libcrypto.so." OPENSSL_MSTR(OPENSSL_SHLIB_VERSION), RTLD_NOW);
    if (!handle) return false;
#define CARDPIPE_NAME(function) #function,
    static const char *const names[] = {CARDPIPE_CRYPTO_CALLS(CARDPIPE_NAME)};
#undef CARDPIPE_NAME
    void *functions[sizeof names / sizeof *names];
    for (size_t index = 0; index < sizeof names / sizeof *names; index++) {
        if (!(functions[index] = dlsym(handle, names[index]))) return false;
    }
    memcpy(library, functions, sizeof *library);
    return true;
}
