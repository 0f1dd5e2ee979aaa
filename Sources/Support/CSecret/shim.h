// The calls of libsecret and GLib that the keyring needs. The library is loaded at first use, and its headers are no
// build dependency, so their types are declared here.
#include <dlfcn.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct GError {
    uint32_t domain;
    int code;
    char *message;
} GError;

typedef struct GList {
    void *data;
    struct GList *next, *prev;
} GList;

#define CARDPIPE_SECRET_CALLS(CALL)                                                                                   \
    CALL(void *, g_bus_get_sync, (int type, void *cancellable, GError **))                                            \
    CALL(void, g_cancellable_cancel, (void *cancellable))                                                             \
    CALL(void *, g_cancellable_new, (void))                                                                           \
    CALL(uint32_t, g_dbus_error_quark, (void))                                                                        \
    CALL(void, g_dbus_connection_set_exit_on_close, (void *connection, int exits))                                    \
    CALL(void, g_error_free, (GError *))                                                                              \
    CALL(void, g_list_free, (GList *))                                                                                \
    CALL(void, g_object_unref, (void *object))                                                                        \
    CALL(int, g_hash_table_insert, (void *table, void *key, void *value))                                             \
    CALL(const char *, g_hash_table_lookup, (void *table, const char *key))                                           \
    CALL(void *, g_hash_table_new_full, (void *hash, void *equal, void *freeKey, void *freeValue))                    \
    CALL(void, g_hash_table_unref, (void *table))                                                                     \
    CALL(void *, g_strdup, (const char *))                                                                            \
    CALL(void *, secret_collection_for_alias_sync, (void *service, const char *alias, int flags, void *, GError **))  \
    CALL(int, secret_collection_get_locked, (void *collection))                                                       \
    CALL(void *, secret_item_get_attributes, (void *item))                                                            \
    CALL(void *, secret_item_get_secret, (void *item))                                                                \
    CALL(size_t, secret_service_get_type, (void))                                                                     \
    CALL(void *, secret_service_open_sync, (size_t type, const char *name, int flags, void *cancellable, GError **))  \
    CALL(GList *, secret_service_search_sync, (void *service, void *schema, void *attributes, int flags, void *,      \
                                               GError **))                                                            \
    CALL(int, secret_service_store_sync, (void *service, void *schema, void *attributes, const char *collection,      \
                                          const char *label, void *value, void *cancellable, GError **))              \
    CALL(const char *, secret_value_get_text, (void *value))                                                          \
    CALL(void *, secret_value_new, (const char *secret, ptrdiff_t length, const char *contentType))                   \
    CALL(void, secret_value_unref, (void *value))

typedef struct {
#define CARDPIPE_SECRET_MEMBER(result, function, parameters) result(*function) parameters;
    CARDPIPE_SECRET_CALLS(CARDPIPE_SECRET_MEMBER)
    // Only ever handed back to GLib.
    void *g_free, *g_str_equal, *g_str_hash;
} SecretLibrary;

static inline bool load_secret_library(SecretLibrary *library) {
    // Its handle also finds the symbols of GLib, on which it depends.
    void *handle = dlopen("libsecret-1.so.0", RTLD_NOW);
    if (!handle) return false;
#define CARDPIPE_SECRET_FIND(result, function, parameters) if (!(library->function = dlsym(handle, #function))) return false;
    CARDPIPE_SECRET_CALLS(CARDPIPE_SECRET_FIND)
    CARDPIPE_SECRET_FIND(, g_free, )
    CARDPIPE_SECRET_FIND(, g_str_equal, )
    CARDPIPE_SECRET_FIND(, g_str_hash, )
    return true;
}
