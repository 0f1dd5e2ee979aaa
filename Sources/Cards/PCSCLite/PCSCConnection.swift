import CPCSC
import SmartCard

/// A reader or its card behind pcscd, on a context of its own: one that has outlived its pcscd never works again.
final class PCSCConnection: CardHandle {
    /// `MAX_BUFFER_SIZE_EXTENDED` and `SCARD_ATTR_VENDOR_NAME`, which Swift does not import.
    private static let maxResponseLength = 65_548
    private static let vendorName: DWORD = 0x1_0100
    private static let anyProtocol = DWORD(SCARD_PROTOCOL_T0 | SCARD_PROTOCOL_T1)

    let context: Context
    private let handle: SCARDHANDLE
    private var protocolHeader = SCARD_IO_REQUEST(dwProtocol: 0, cbPciLength: UInt(MemoryLayout<SCARD_IO_REQUEST>.size))
    private var answer = [UInt8](repeating: 0, count: maxResponseLength)

    /// A direct connection is to the reader, and needs no card.
    init(reader: [CChar], isDirect: Bool) throws(ReaderError) {
        let context = try Context()
        let library = context.library
        var handle: SCARDHANDLE = 0
        var activeProtocol: DWORD = 0
        let mode = DWORD(isDirect ? SCARD_SHARE_DIRECT : SCARD_SHARE_SHARED)
        let code = library.connect(
            context.handle, reader, mode, isDirect ? 0 : Self.anyProtocol, &handle, &activeProtocol)
        // A pcscd that denies only the card goes on answering.
        guard code != SCARD_W_SECURITY_VIOLATION || (try? context.readerNames()) == nil else { throw .accessDenied }
        try library.checkAnswer(code)
        self.context = context
        self.handle = handle
        protocolHeader.dwProtocol = activeProtocol
    }

    deinit { _ = library.disconnect(handle, DWORD(SCARD_LEAVE_CARD)) }

    private var library: PCSCLibrary { context.library }

    var isT0: Bool { protocolHeader.dwProtocol == SCARD_PROTOCOL_T0 }

    var vendor: String? {
        // pcscd refuses a buffer larger than its own `MAX_BUFFER_SIZE`.
        var name = [UInt8](repeating: 0, count: 264)
        var size = DWORD(name.count)
        guard library.getAttrib(handle, Self.vendorName, &name, &size) == SCARD_S_SUCCESS else { return nil }
        let text = name.prefix(Int(size)).prefix { $0 != 0 }
        return text.isEmpty ? nil : String(decoding: text, as: UTF8.self)
    }

    func beginTransaction() throws(ReaderError) { try library.checkAnswer(library.beginTransaction(handle)) }

    func endTransaction() { _ = library.endTransaction(handle, DWORD(SCARD_LEAVE_CARD)) }

    func reset() throws(ReaderError) {
        func reconnect(_ how: Int32) -> LONG {
            library.reconnect(
                handle, DWORD(SCARD_SHARE_SHARED), Self.anyProtocol, DWORD(how), &protocolHeader.dwProtocol)
        }
        let code = reconnect(SCARD_RESET_CARD)
        // A card that ignores a warm reset may still come back after its power has been cut.
        try library.checkAnswer(code == SCARD_W_UNRESPONSIVE_CARD ? reconnect(SCARD_UNPOWER_CARD) : code)
    }

    func transmit(_ command: [UInt8]) throws(ReaderError) -> [UInt8] {
        var size = DWORD(answer.count)
        try library.checkAnswer(
            library.transmit(handle, &protocolHeader, command, DWORD(command.count), nil, &answer, &size))
        // vpcd says so of a card that is pulled, and an ACR122U of a command that it cannot pass on (pyscard issue 18).
        guard size > 0 else { throw .noAnswer("The answer was empty.") }
        return takeAnswer(size)
    }

    func control(_ code: Int, _ data: [UInt8]) throws(ReaderError) -> [UInt8] {
        var size: DWORD = 0
        let status = library.control(handle, DWORD(code), data, DWORD(data.count), &answer, DWORD(answer.count), &size)
        guard status != SCARD_E_UNSUPPORTED_FEATURE else { throw .unsupported }
        try library.checkAnswer(status)
        return takeAnswer(size)
    }

    /// The buffer is kept, and so is wiped here and not when it is freed.
    private func takeAnswer(_ size: DWORD) -> [UInt8] {
        let received = answer.indices.prefix(Int(size))
        defer { answer.replaceSubrange(received, with: repeatElement(0, count: received.count)) }
        return Array(answer[received])
    }
}
