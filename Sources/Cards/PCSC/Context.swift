import CPCSC
import SmartCard

/// A connection to pcscd. A call that blocks holds up all others on it, so no two threads share one.
final class Context {
    let handle: SCARDCONTEXT

    init() throws(ReaderError) {
        var handle: SCARDCONTEXT = 0
        let code = SCardEstablishContext(DWORD(SCARD_SCOPE_SYSTEM), nil, nil, &handle)
        // This is pcscd's answer to a greeting in another version of its protocol.
        guard code != SCARD_E_SERVICE_STOPPED else { throw .versionMismatch }
        try check(code)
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

/// For a call about the service or its readers.
func check(_ code: LONG) throws(ReaderError) {
    switch code {
    case SCARD_S_SUCCESS:
        return
    case SCARD_E_NO_SERVICE, SCARD_E_SERVICE_STOPPED, SCARD_F_COMM_ERROR, SCARD_E_INVALID_HANDLE:
        throw .noService
    case SCARD_W_SECURITY_VIOLATION:
        throw .accessDenied
    case SCARD_E_SHARING_VIOLATION:
        throw .cardBusy
    default:
        throw .failed(String(cString: pcsc_stringify_error(code)))
    }
}

/// For a call about a card. Drivers differ too much for the code to say whether the card has left.
func checkAnswer(_ code: LONG) throws(ReaderError) {
    // The handle of a reader that has been unplugged.
    guard code != SCARD_E_INVALID_HANDLE else { throw .noAnswer("The reader is gone.") }
    do { try check(code) } catch .failed(let words) { throw .noAnswer(words) }
}
