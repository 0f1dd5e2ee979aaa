import CPCSC
import SmartCard

/// A connection to pcscd. A call that blocks holds up all others on it, so no two threads share one.
final class Context {
    let handle: SCARDCONTEXT

    init() throws(ReaderError) {
        var handle: SCARDCONTEXT = 0
        try check(SCardEstablishContext(DWORD(SCARD_SCOPE_SYSTEM), nil, nil, &handle))
        self.handle = handle
    }

    deinit { SCardReleaseContext(handle) }

    func readerNames() throws(ReaderError) -> [[CChar]] {
        // Room for every reader that pcscd can have. Asking for the size first would fail if one came in between.
        var buffer = [CChar](repeating: 0, count: 256 * Int(MAX_READERNAME))
        var size = DWORD(buffer.count)
        let code = SCardListReaders(handle, nil, &buffer, &size)
        if code == SCARD_E_NO_READERS_AVAILABLE { return [] }
        try check(code)
        return buffer.prefix(Int(size)).split(separator: 0).map { $0 + [0] }
    }
}

func check(_ code: LONG) throws(ReaderError) {
    switch code {
    case SCARD_S_SUCCESS:
        return
    case SCARD_E_NO_SERVICE, SCARD_E_SERVICE_STOPPED, SCARD_F_COMM_ERROR:
        throw .noService
    case SCARD_W_SECURITY_VIOLATION:
        throw .accessDenied
    case SCARD_E_SHARING_VIOLATION:
        throw .cardBusy
    case SCARD_W_REMOVED_CARD, SCARD_E_NO_SMARTCARD, SCARD_E_NOT_TRANSACTED, SCARD_W_RESET_CARD,
        SCARD_W_UNPOWERED_CARD, SCARD_W_UNRESPONSIVE_CARD, SCARD_E_PROTO_MISMATCH, SCARD_E_READER_UNAVAILABLE,
        SCARD_E_UNKNOWN_READER, SCARD_E_INVALID_HANDLE:
        throw .cardRemoved
    default:
        throw .failed(String(cString: pcsc_stringify_error(code)))
    }
}
