// The calls of zlib that inflating needs. The library is loaded at first use, and its header is no build dependency, so
// its stream is declared here, as zlib.h has had it since version 1.0.
#include <dlfcn.h>
#include <stdbool.h>

typedef struct {
    const unsigned char *next_in;
    unsigned avail_in;
    unsigned long total_in;
    unsigned char *next_out;
    unsigned avail_out;
    unsigned long total_out;
    void *msg, *state, *zalloc, *zfree, *opaque;
    int data_type;
    unsigned long adler, reserved;
} ZlibStream;

typedef struct {
    int (*inflateInit2)(ZlibStream *, int windowBits, const char *version, int streamSize);
    int (*inflate)(ZlibStream *, int flush);
    int (*inflateEnd)(ZlibStream *);
} ZlibLibrary;

static inline bool load_zlib(ZlibLibrary *library) {
    void *handle = dlopen("libz.so.1", RTLD_NOW);
    return handle && (library->inflateInit2 = dlsym(handle, "inflateInit2_")) &&
           (library->inflate = dlsym(handle, "inflate")) && (library->inflateEnd = dlsym(handle, "inflateEnd"));
}
