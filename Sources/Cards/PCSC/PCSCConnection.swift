import CPCSC
import SmartCard

/// A card behind pcscd, on a context of its own: one that has outlived its pcscd never works again.
final class PCSCConnection: CardConnection {
    /// `MAX_BUFFER_SIZE_EXTENDED`, which Swift does not import.
    private static let longestAnswer = 65_548

    private let context: Context
    private let handle: SCARDHANDLE
    private var protocolHeader: SCARD_IO_REQUEST
    private var answer = [UInt8](repeating: 0, count: longestAnswer)

    init(reader: String) throws(ReaderError) {
        let context = try Context()
        var handle: SCARDHANDLE = 0
        var activeProtocol: DWORD = 0
        try check(
            SCardConnect(
                context.handle, reader, DWORD(SCARD_SHARE_SHARED), DWORD(SCARD_PROTOCOL_T0 | SCARD_PROTOCOL_T1),
                &handle, &activeProtocol))
        self.context = context
        self.handle = handle
        protocolHeader = SCARD_IO_REQUEST(
            dwProtocol: activeProtocol, cbPciLength: UInt(MemoryLayout<SCARD_IO_REQUEST>.size))
    }

    deinit { SCardDisconnect(handle, DWORD(SCARD_LEAVE_CARD)) }

    func beginTransaction() throws(ReaderError) { try check(SCardBeginTransaction(handle)) }

    func endTransaction() { SCardEndTransaction(handle, DWORD(SCARD_LEAVE_CARD)) }

    func reset() throws(ReaderError) {
        try check(
            SCardReconnect(
                handle, DWORD(SCARD_SHARE_SHARED), DWORD(SCARD_PROTOCOL_T0 | SCARD_PROTOCOL_T1),
                DWORD(SCARD_RESET_CARD), &protocolHeader.dwProtocol))
    }

    func transmit(_ command: [UInt8]) throws(ReaderError) -> [UInt8] {
        var size = DWORD(answer.count)
        try check(SCardTransmit(handle, &protocolHeader, command, DWORD(command.count), nil, &answer, &size))
        // vpcd reports a card that is pulled during the exchange as a success without bytes.
        guard size > 0 else { throw .cardRemoved }
        let received = answer.indices.prefix(Int(size))
        defer { answer.replaceSubrange(received, with: repeatElement(0, count: received.count)) }
        return Array(answer[received])
    }
}
