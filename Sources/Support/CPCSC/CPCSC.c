#include "CPCSC.h"

#include <dlfcn.h>
#include <stddef.h>

bool load_pcsc_library(PCSCLibrary *library) {
    if (!dlopen("libpcsclite.so.1", RTLD_NOW | RTLD_GLOBAL)) return false;
    // Looked up in the whole process, so that a preloaded tracer such as pcsc-spy still comes first.
    void *process = dlopen(NULL, RTLD_NOW);
#define CARDPIPE_FIND(member, function) if (!(library->member = dlsym(process, #function))) return false;
    CARDPIPE_PCSC_CALLS(CARDPIPE_FIND)
    return true;
}
