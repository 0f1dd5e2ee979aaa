import Bytes
import Glibc

/// Asks the TPM about its state. The provider cannot, so this borrows the transport library that it has loaded.
enum TPMProperties {
    private typealias Context = UnsafeMutableRawPointer
    private typealias Initialize = @convention(c) (UnsafePointer<CChar>, UnsafeMutablePointer<Context?>) -> UInt32
    private typealias Finalize = @convention(c) (UnsafeMutablePointer<Context?>) -> Void
    private typealias Transmit = @convention(c) (Context, Int, UnsafePointer<UInt8>) -> UInt32
    private typealias Receive =
        @convention(c) (Context, UnsafeMutablePointer<Int>, UnsafeMutablePointer<UInt8>, Int32) -> UInt32

    private enum Property: Int {
        case permanent = 0x200
        case lockoutCounter = 0x20E
        case maxFailures = 0x20F
    }

    /// Nil if it cannot be known.
    static func triesLeft(at address: TPMAddress) -> Int? {
        read([.lockoutCounter, .maxFailures], at: address).map { max(0, $0[1] - $0[0]) }
    }

    static func hasOwnerPassword(at address: TPMAddress) -> Bool {
        read([.permanent], at: address).map { $0[0] & 1 == 1 } ?? false
    }

    /// TPM2_GetCapability, for properties whose numbers follow each other.
    private static func read(_ properties: [Property], at address: TPMAddress) -> [Int]? {
        let command =
            Hex.literal("8001 00000016 0000017A 00000006") + properties[0].rawValue.bigEndianBytes(4)
            + properties.count.bigEndianBytes(4)
        var reader = ByteReader(Array((exchange(command, tcti: address.tcti) ?? []).dropFirst(19)))
        let values = properties.compactMap {
            try? reader.integer(bytes: 4) == $0.rawValue ? reader.integer(bytes: 4) : nil
        }
        return values.count == properties.count ? values : nil
    }

    private static func exchange(_ command: [UInt8], tcti: String) -> [UInt8]? {
        guard let library = dlopen("libtss2-tctildr.so.0", RTLD_NOW | RTLD_NOLOAD) else { return nil }
        defer { dlclose(library) }
        var opened: Context?
        guard let initialize = dlsym(library, "Tss2_TctiLdr_Initialize"),
            let finalize = dlsym(library, "Tss2_TctiLdr_Finalize"),
            unsafeBitCast(initialize, to: Initialize.self)(tcti, &opened) == 0, let context = opened
        else { return nil }
        defer { unsafeBitCast(finalize, to: Finalize.self)(&opened) }

        // TSS2_TCTI_CONTEXT_COMMON_V1: a magic number and a version, and then these two functions.
        let functions = (context + 16).assumingMemoryBound(to: UnsafeRawPointer.self)
        var answer = [UInt8](repeating: 0, count: 4096)
        var size = 4096
        guard unsafeBitCast(functions[0], to: Transmit.self)(context, command.count, command) == 0,
            unsafeBitCast(functions[1], to: Receive.self)(context, &size, &answer, -1) == 0
        else { return nil }
        return Array(answer.prefix(size))
    }
}
