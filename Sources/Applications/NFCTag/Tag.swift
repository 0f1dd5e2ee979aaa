import SmartCard

/// A tag on a reader, for one run of one operation. What it has read is forgotten with it.
package protocol Tag: AnyObject {
    var type: TagType { get }
    /// Nil unless the chip has been identified.
    var chipName: String? { get }

    func read() throws -> TagContents
    /// Leaves the tag old, empty or new wherever it is interrupted, and touches nothing permanent but a blank chip's
    /// capability container.
    func write(_ job: MessageWrite) throws
    func readMemory(_ blocks: Range<Int>) throws -> [UInt8]
    func writeMemory(_ data: [UInt8], at block: Int, mayBePermanent: Bool) throws
    func makeReadOnly() throws
    func changePassword(_ job: PasswordChange) throws
}

extension Tag {
    package func makeReadOnly() throws {
        throw CardError(.unavailable, "Only an NTAG21x or an Ultralight can be made read-only.")
    }

    package func changePassword(_ job: PasswordChange) throws {
        throw CardError.noPassword
    }
}

package enum TagType: String, CaseIterable, Sendable {
    case type2, type4, type5, classic
}

package struct TagContents {
    /// The size of the longest message.
    package let capacity: Int
    /// Whether `write` can succeed, with the secrets at hand.
    package let isWritable: Bool
    /// Nil if the tag is not formatted.
    package let message: [UInt8]?

    static let unformatted = TagContents(capacity: 0, isWritable: false, message: nil)
}

/// What opens a protected tag.
package struct TagSecrets: Sendable {
    /// Of an NTAG21x or an Ultralight EV1: four bytes.
    let password: [UInt8]?
    /// Of a MIFARE Classic: six bytes each.
    let keys: [[UInt8]]

    package init(password: [UInt8]? = nil, keys: [[UInt8]] = []) {
        self.password = password
        self.keys = keys
    }
}

/// A message on its way to a tag. It outlives a removal, so that the old message can still be put back.
package final class MessageWrite {
    let message: [UInt8]
    private let param: String
    private let mayOverwrite: Bool
    /// Whether the tag has passed the checks, and may have been changed since.
    private var hasBegun = false
    /// Of a storage tag.
    var plan: WritePlan?
    /// Of a Type 4 tag: the part of its file that the message replaces.
    var replacedBytes: [UInt8]?
    /// Of a Type 4 tag: the offsets of the pieces that it may have accepted.
    var touchedOffsets: Set<Int> = []

    /// `param` is the one to blame if the message is too long.
    package init(_ message: [UInt8], from param: String, mayOverwrite: Bool) {
        self.message = message
        self.param = param
        self.mayOverwrite = mayOverwrite
    }

    /// Must precede the changes of each run, since a tag that was away may have been written elsewhere. `present` reads
    /// the message that the tag has.
    func admit(capacity: Int, over present: () throws -> [UInt8]?) throws {
        guard message.count <= capacity else {
            throw CardError(
                .tooLong(param: param, bytes: message.count, maxBytes: capacity),
                "The message has \(message.count) bytes, and this tag takes \(capacity). Nothing was written.")
        }
        let found = mayOverwrite ? [] : try present() ?? []
        // Phones erase a tag by writing one empty record.
        guard try (hasBegun && found == message) || Record.decode(message: found).allSatisfy({ $0.content == .empty })
        else {
            throw CardError(.alreadyExists, "The tag has records, and overwrite is false. Nothing was written.")
        }
        hasBegun = true
    }
}

extension Guard {
    /// No block is written that may hold lock bits, keys or configuration.
    package static let permanentWrite = Guard("permanentWrite")
}

extension CardError {
    static let noPassword = CardError(.unavailable, "Only an NTAG21x or an Ultralight EV1 has such a password.")
    static let readOnly = CardError(.wrongState(.readOnly), "The tag is read-only. Nothing was written.")

    static func permanentWrite(to block: Int) -> CardError {
        Guard.permanentWrite.refusal(
            because:
                "Block \(block) is not known to hold plain data, and a mistake there can ruin the tag. Nothing was written."
        )
    }

    static func beyondReach(bytes: Int) -> CardError {
        CardError(
            .unavailable,
            "The message goes on past the tag's first \(bytes) bytes, as it may on an NTAG I2C 2k. Reading further is not supported."
        )
    }

    static func beyondEnd(blockCount: Int) -> CardError {
        CardError(.badParam("block"), "This tag's blocks are 0 to \(blockCount - 1).")
    }

    static func refusal(to action: String, block: Int) -> CardError {
        CardError(.declined, "The tag refused to \(action) block \(block), which it lacks, locks or protects.")
    }
}
