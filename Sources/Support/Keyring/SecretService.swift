import CSecret
import Posix

/// One session with freedesktop.org's Secret Service, through libsecret. Its calls block.
///
/// Each question gets a session of its own. libsecret's shared one would stay dead after the service has restarted.
final class SecretService {
    /// One of cardpipe's items.
    struct Item: Sendable {
        let id: String
        /// Nil while it is locked.
        let secret: String?
    }

    enum CollectionState { case missing, locked, unlocked }

    private typealias Object = UnsafeMutableRawPointer
    private typealias ErrorSlot = UnsafeMutablePointer<UnsafeMutablePointer<GError>?>

    private static let commonAttributes = ["application": "cardpipe", "purpose": "wrapping-key"]
    /// `G_BUS_TYPE_SESSION`, and `SECRET_SERVICE_OPEN_SESSION`.
    private static let sessionBus: Int32 = 2
    private static let openSession: Int32 = 2
    /// `SecretSearchFlags`.
    private static let searchAll: Int32 = 2
    private static let searchUnlock: Int32 = 4
    private static let searchLoadSecrets: Int32 = 8
    /// `G_DBUS_ERROR_SERVICE_UNKNOWN` and `G_DBUS_ERROR_NAME_HAS_NO_OWNER`.
    private static let noSuchService: Set<Int32> = [2, 3]

    /// Without a bus GLib would start one of its own, which no keyring is on.
    static var hasBus: Bool {
        Process.environment("DBUS_SESSION_BUS_ADDRESS") != nil
            || Process.path(in: "XDG_RUNTIME_DIR").map { fileExists($0 / "bus") } == true
    }

    /// Runs `question` on a thread of its own, so that a service which hangs holds up neither a cancel nor the time-out.
    static func ask<Value: Sendable>(
        timeoutSeconds: Int, _ checkCancellation: () throws -> Void,
        _ question: @escaping @Sendable (SecretService) throws -> Value
    ) throws -> Value {
        let cancellable = Monitor(try Cancellable())
        let outcome = Monitor<Result<Value, any Error>?>(nil)
        spawnThread {
            let address = cancellable.read(\.address)
            let result = withExtendedLifetime(cancellable) {
                Result { try question(SecretService(cancellable: Object(bitPattern: address))) }
            }
            outcome.withLock { $0 = result }
        }
        defer { cancellable.read { $0.cancel() } }
        let deadline = Instant.now + .seconds(timeoutSeconds)
        while true {
            outcome.wait(until: .now + .milliseconds(50)) { $0 != nil }
            if let result = outcome.read({ $0 }) { return try result.get() }
            try checkCancellation()
            guard .now < deadline else { throw KeyringError.noAnswer(seconds: timeoutSeconds) }
        }
    }

    private let library: SecretLibrary
    private let cancellable: Object?
    private var service: Object?

    private init(cancellable: Object?) throws(KeyringError) {
        library = try .load()
        self.cancellable = cancellable
        guard let bus = try? call({ library.g_bus_get_sync(Self.sessionBus, cancellable, $0) }) else {
            throw .absent(.noBus)
        }
        defer { library.g_object_unref(bus) }
        // GLib would otherwise end the process when the bus goes away.
        library.g_dbus_connection_set_exit_on_close(bus, 0)
        service = try call {
            library.secret_service_open_sync(library.secret_service_get_type(), nil, Self.openSession, cancellable, $0)
        }
    }

    deinit { service.map(library.g_object_unref) }

    /// With `unlocking`, the service may prompt. libsecret's plain look-up cannot tell a locked item from none.
    func search(unlocking: Bool) throws(KeyringError) -> [Item] {
        let attributes = table(Self.commonAttributes)
        defer { library.g_hash_table_unref(attributes) }
        let flags = Self.searchAll | Self.searchLoadSecrets | (unlocking ? Self.searchUnlock : 0)
        let list = try call { library.secret_service_search_sync(service, nil, attributes, flags, cancellable, $0) }
        defer { library.g_list_free(list) }
        guard let list else { return [] }
        return sequence(first: list, next: \.pointee.next).compactMap { consume(item: $0.pointee.data) }
    }

    /// The service replaces an item that has the same attributes, so `id` must be new.
    func store(_ secret: String, id: String) throws(KeyringError) {
        let attributes = table(Self.commonAttributes.merging(["id": id]) { $1 })
        let value = library.secret_value_new(secret, -1, "text/plain")
        defer {
            library.g_hash_table_unref(attributes)
            library.secret_value_unref(value)
        }
        let label = "cardpipe wrapping key (its keys cannot be used without this)"
        let isStored = try call {
            library.secret_service_store_sync(service, nil, attributes, "default", label, value, cancellable, $0)
        }
        guard isStored != 0 else { throw .failed("it stored nothing") }
    }

    func defaultCollection() throws(KeyringError) -> CollectionState {
        let found = try call { library.secret_collection_for_alias_sync(service, "default", 0, cancellable, $0) }
        guard let found else { return .missing }
        defer { library.g_object_unref(found) }
        return library.secret_collection_get_locked(found) == 0 ? .unlocked : .locked
    }

    private func consume(item: Object?) -> Item? {
        let attributes = library.secret_item_get_attributes(item)
        let value = library.secret_item_get_secret(item)
        defer {
            value.map(library.secret_value_unref)
            library.g_hash_table_unref(attributes)
            library.g_object_unref(item)
        }
        guard let id = library.g_hash_table_lookup(attributes, "id") else { return nil }
        let secret = value.map { library.secret_value_get_text($0).map { String(cString: $0) } ?? "" }
        return Item(id: String(cString: id), secret: secret)
    }

    private func table(_ attributes: [String: String]) -> Object? {
        let table = library.g_hash_table_new_full(
            library.g_str_hash, library.g_str_equal, library.g_free, library.g_free)
        for (name, value) in attributes {
            _ = library.g_hash_table_insert(table, library.g_strdup(name), library.g_strdup(value))
        }
        return table
    }

    private func call<Value>(_ function: (ErrorSlot) -> Value) throws(KeyringError) -> Value {
        var error: UnsafeMutablePointer<GError>?
        let value = function(&error)
        guard let error else { return value }
        defer { library.g_error_free(error) }
        if error.pointee.domain == library.g_dbus_error_quark(), Self.noSuchService.contains(error.pointee.code) {
            throw .absent(.noService)
        }
        throw .failed(String(cString: error.pointee.message))
    }
}

/// A `GCancellable`, which one thread waits on and another cancels.
private final class Cancellable {
    private let library: SecretLibrary
    /// As a number, since it is meant to pass between threads.
    let address: UInt

    init() throws(KeyringError) {
        library = try .load()
        address = UInt(bitPattern: library.g_cancellable_new())
    }

    deinit { library.g_object_unref(UnsafeMutableRawPointer(bitPattern: address)) }

    func cancel() { library.g_cancellable_cancel(UnsafeMutableRawPointer(bitPattern: address)) }
}

extension SecretLibrary {
    /// The loader keeps it once it is there. A failure is not remembered, so one that is installed later is found.
    fileprivate static func load() throws(KeyringError) -> Self {
        var library = Self()
        guard load_secret_library(&library) else { throw .absent(.noLibrary) }
        return library
    }
}
