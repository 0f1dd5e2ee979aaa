import CPCSC
import Posix
import SmartCard

extension PCSCLibrary {
    private static let loaded = Monitor<PCSCLibrary?>(nil)

    /// A failure is not remembered, so a running worker finds a library that is installed later.
    static func load() throws(ReaderError) -> PCSCLibrary {
        try loaded.withLock { loaded throws(ReaderError) in
            if let loaded { return loaded }
            var library = PCSCLibrary()
            guard load_pcsc_library(&library) else { throw .noLibrary }
            loaded = library
            return library
        }
    }

    /// For a call about the service or its readers.
    func check(_ code: LONG) throws(ReaderError) {
        switch code {
        case SCARD_S_SUCCESS:
            return
        case SCARD_E_NO_SERVICE, SCARD_E_SERVICE_STOPPED, SCARD_F_COMM_ERROR, SCARD_E_INVALID_HANDLE:
            throw .noService
        // libpcsclite also gives this for a pcscd that has died with a message unread (ECONNRESET in winscard_msg.c). The
        // two calls that pcscd can really deny look closer.
        case SCARD_W_SECURITY_VIOLATION:
            throw .noService
        case SCARD_E_SHARING_VIOLATION:
            throw .cardBusy
        default:
            throw .failed(describe(code).map { String(cString: $0) } ?? "")
        }
    }

    /// For a call about a card. Drivers differ too much for the code to say whether the card has left.
    func checkAnswer(_ code: LONG) throws(ReaderError) {
        // The handle of a reader that has been unplugged.
        guard code != SCARD_E_INVALID_HANDLE else { throw .noAnswer("The reader is gone.") }
        do { try check(code) } catch .failed(let words) { throw .noAnswer(words) }
    }
}
