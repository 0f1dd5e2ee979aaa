import Bytes

/// What DG7, DG11 and DG12 add to the MRZ. Documents have any of it, or none.
public struct Details: Sendable {
    /// The members of DG11 and DG12 by their tags.
    package static let textNames: [(tag: Int, name: String)] = [
        (0x5F0E, "fullName"), (0x5F10, "personalNumber"), (fullDateOfBirth, "fullDateOfBirth"),
        (0x5F11, "placeOfBirth"),
        (0x5F42, "address"), (0x5F12, "telephone"), (0x5F13, "profession"), (0x5F14, "title"),
        (0x5F15, "personalSummary"), (0x5F17, "otherDocuments"), (0x5F18, "custody"), (0x5F19, "issuingAuthority"),
        (0x5F26, "dateOfIssue"), (0x5F1B, "endorsements"), (0x5F1C, "taxOrExitRequirements"),
        (0x5F55, "personalizationTime"), (0x5F56, "personalizationSystem"),
    ]
    package static let listNames: [(tag: Int, name: String)] = [(0x5F0F, "otherNames"), (0x5F1A, "otherPersons")]
    package static let pictureNames: [(tag: Int, name: String)] = [
        (0x5F43, "signature"), (0x5F16, "proofOfCitizenship"), (0x5F1D, "frontImage"), (0x5F1E, "rearImage"),
    ]

    static let fullDateOfBirth = 0x5F2B

    /// Malaysia and Taiwan, as gmrtd found, pack dates two digits to a byte, which makes them this long.
    private static let packedLengths = [0x5F2B: 4, 0x5F26: 4, 0x5F55: 7]

    /// By their tags in DG11 and DG12 (Doc 9303-10), such as 0x5F0E for the full name.
    public private(set) var texts: [Int: String] = [:]
    /// The members that a document can repeat, by their tags.
    public private(set) var lists: [Int: [String]] = [:]
    /// By their tags, such as 0x5F43 for the signature in DG7.
    public private(set) var pictures: [Int: Picture] = [:]

    package init() {}

    package var isEmpty: Bool { texts.isEmpty && lists.isEmpty && pictures.isEmpty }

    /// Members that come before a damaged one are kept.
    package mutating func add(_ group: TLV) throws(MalformedBytes) {
        var reader = ByteReader(group.value)
        while !reader.isAtEnd {
            let object = try Self.member(from: &reader)
            for member in object.tag == 0xA0 ? try object.children : [object] where !member.value.isEmpty {
                try add(member: member)
            }
        }
    }

    /// Belgium wrote the tag 5F55 with its second byte in decimal, as 5F85, which BER would take for a longer tag.
    private static func member(from reader: inout ByteReader) throws(MalformedBytes) -> TLV {
        var ahead = reader
        guard (try? ahead.integer(bytes: 2)) == 0x5F85 else { return try TLV(from: &reader) }
        reader = ahead
        return TLV(0x5F55, try reader.bytes(Int(reader.byte())))
    }

    private mutating func add(member: TLV) throws(MalformedBytes) {
        let text = String(decoding: member.value, as: UTF8.self)
        if Self.pictureNames.contains(where: { $0.tag == member.tag }) {
            if pictures[member.tag] == nil { pictures[member.tag] = try Picture(member.value) }
        } else if Self.listNames.contains(where: { $0.tag == member.tag }) {
            lists[member.tag, default: []].append(text)
        } else if Self.textNames.contains(where: { $0.tag == member.tag }) {
            texts[member.tag] = Self.packedLengths[member.tag] == member.value.count ? member.value.hex : text
        }
    }
}
