import Bytes
import SmartCard

/// The pages of a Type 2 tag, and the password that opens them.
final class Type2Device: BlockDevice {
    /// What is learnt of a tag while it stays on the reader.
    private struct Notes {
        let uid: [UInt8]
        let chip: Type2Chip?
        var rejectedPasswords: Set<[UInt8]> = []
    }

    /// No reader is known to fail over an answer of this size. The ACR122U is, near 256 bytes.
    private static let maxFastPages = 32
    /// Enough for the usual URL, which then takes one command.
    private static let minFastPages = 16

    let blockSize = 4
    let link: TagLink
    private let session: TagSession
    private var notes: Notes { didSet { link.connection.insertion[Notes.self] = notes } }
    private var authentication: (password: [UInt8], activation: Int)?
    private var triesFastRead: Bool
    /// Why the request's password cannot be sent. That matters only if the tag turns out to want one.
    var obstacleToPassword: CardError?

    /// Nil where the reader passes no raw frames, and for a chip that is not in the table.
    var chip: Type2Chip? { notes.chip }
    var isAuthenticated: Bool { authentication != nil }

    init(on link: TagLink, session: TagSession) throws {
        self.link = link
        self.session = session
        let earlier = link.connection.insertion[Notes.self].flatMap { $0.uid == link.uid ? $0 : nil }
        notes = Notes(
            uid: link.uid, chip: try earlier?.chip ?? Self.identify(on: link),
            rejectedPasswords: earlier?.rejectedPasswords ?? [])
        triesFastRead = notes.chip?.hasFastRead == true
        link.connection.insertion[Notes.self] = notes
    }

    private static func identify(on link: TagLink) throws -> Type2Chip? {
        guard link.frames != nil else { return nil }
        func version() throws -> [UInt8]? { try link.answer(to: [0x60], named: "GET_VERSION", length: 8) }
        // The first byte of a UID names the maker, and 04 is NXP. Another's chip counts only if it says that it is a copy.
        guard link.uid.first == 0x04 else { return try version().flatMap(Type2Chip.named) }
        // An idle tag misses the first, and an EV1 must not be taken for its forerunner.
        if let version = try version() ?? version() { return Type2Chip.named(by: version) }
        if try link.answer(to: [0x1A, 0x00], named: "AUTHENTICATE", length: 9)?.first == 0xAF {
            // It would now take nothing but the answer to its challenge.
            try link.reset()
            return .ultralightC
        }
        return try link.read(block: Type2Chip.ultralight.pageCount, length: 16) == nil ? .ultralight : nil
    }

    // MARK: The password

    /// A tag may count wrong passwords, and lock for good. So none is sent twice, unless it has been accepted.
    func authenticate(_ password: [UInt8]) throws {
        guard !notes.rejectedPasswords.contains(password) else {
            throw CardError(
                .wrongSecret(param: "password"),
                "The tag has rejected this password, so it is not sent again until the tag is lifted.")
        }
        func send() throws -> Bool {
            try link.answer(to: [0x1B] + password, named: "PWD_AUTH", length: 2) != nil
        }
        authentication = nil
        let isAccepted =
            session.provedPasswords.contains(password)
            ? try send()
            : try withoutResuming(because: "A password whose answer was lost is never sent again unasked.", send)
        guard isAccepted else {
            notes.rejectedPasswords.insert(password)
            throw CardError(.wrongSecret(param: "password"), "The tag rejected the password.")
        }
        session.provedPasswords.insert(password)
        authentication = (password, link.activation)
        link.connection.insertion.logins.note("tag password", endedBy: nil)
    }

    /// Must follow the writing of a password.
    func expect(_ password: [UInt8]) {
        authentication = nil
        notes.rejectedPasswords = []
        session.provedPasswords = [password]
    }

    private func renewAuthentication() throws {
        if let authentication, authentication.activation != link.activation {
            try authenticate(authentication.password)
        }
    }

    // MARK: BlockDevice

    func fetch(_ first: Int, through last: Int) throws -> [UInt8]? {
        try renewAuthentication()
        if triesFastRead, let chip, first + 4 < chip.endOfData {
            let count = min(max(last - first + 1, Self.minFastPages), Self.maxFastPages, chip.endOfData - first)
            let frame = [0x3A, UInt8(first), UInt8(first + count - 1)]
            if let pages = try link.answer(to: frame, named: "FAST_READ", length: count * blockSize) { return pages }
            // A protected page is among them, or the reader's buffer is small.
            triesFastRead = false
            try renewAuthentication()
        }
        guard let pages = try link.read(block: first, length: 16)?.pieces(of: blockSize) else { return nil }
        // At the memory's end, and at a page that is protected, READ goes on with page 0, which begins with the UID.
        return pages[0] + pages.dropFirst().prefix { !$0.starts(with: link.uid.prefix(3)) }.joined()
    }

    func store(_ data: [UInt8], in block: Int) throws -> Bool {
        try renewAuthentication()
        return try link.write(data, to: block)
    }

    func explainRefusal(to action: String, block: Int) -> CardError {
        if let obstacleToPassword, chip == nil { return obstacleToPassword }
        guard let chip, chip.configurationPage != nil, action == "read", !isAuthenticated else {
            return .refusal(to: action, block: block)
        }
        return .needsPassword
    }
}

extension CardError {
    static let needsPassword = CardError(.wrongSecret(param: "password"), "The tag is protected. Pass its password.")
}
