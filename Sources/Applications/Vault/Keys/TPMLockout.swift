import Bytes
import Glibc

/// Asks the TPM how near its lockout is. The provider cannot, so this borrows the transport library that it has loaded.
enum TPMLockout {
    private typealias Context = UnsafeMutableRawPointer
    private typealias Initialize = @convention(c) (UnsafePointer<CChar>, UnsafeMutablePointer<Context?>) -> UInt32
    private typealias Finalize = @convention(c) (UnsafeMutablePointer<Context?>) -> Void
    private typealias Transmit = @convention(c) (Context, Int, UnsafePointer<UInt8>) -> UInt32
    private typealias Receive =
        @convention(c) (Context, UnsafeMutablePointer<Int>, UnsafeMutablePointer<UInt8>, Int32) -> UInt32

    /// TPM2_GetCapability for two properties: TPM_PT_LOCKOUT_COUNTER, and TPM_PT_MAX_AUTH_FAIL after it.
    private static let command = Hex.literal("8001 00000016 0000017A 00000006 0000020E 00000002")

    /// Nil if it cannot be known.
    static func triesLeft(at address: TPMAddress) -> Int? {
        guard let answer = exchange(tcti: address.tcti) else { return nil }
        var reader = ByteReader(Array(answer.dropFirst(19)))
        let numbers = (0..<4).compactMap { _ in try? reader.integer(bytes: 4) }
        guard numbers.count == 4, numbers[0] == 0x20E, numbers[2] == 0x20F else { return nil }
        return max(0, numbers[3] - numbers[1])
    }

    private static func exchange(tcti: String) -> [UInt8]? {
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
