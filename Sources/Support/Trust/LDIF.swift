import Bytes

/// The ICAO Public Key Directory's download: directory entries as text (RFC 2849).
package enum LDIF {
    /// A master list, a certificate or a CRL.
    package struct Object {
        package let der: [UInt8]
        /// The directory files it as a signer's certificate, so it is no root whatever it says of itself.
        let isSigner: Bool
    }

    private static let signerAttribute = "usercertificate"
    private static let attributes: Set = [
        "pkdmasterlistcontent", "cscamasterlistdata", "cacertificate", signerAttribute, "certificaterevocationlist",
        "authorityrevocationlist", "deltarevocationlist", "2.5.4.38", "2.5.4.39", "2.5.4.53",
    ]
    /// An entry of one of these classes that holds no object has been cut short.
    private static let fullClasses: Set = ["crldistributionpoint", "pkdmasterlist"]

    /// By its first line that is not a comment.
    static func isLDIF(_ text: [UInt8]) -> Bool {
        var lines = Lines(text)
        while let line = lines.next() {
            if !line.isEmpty { return Attribute(line).map { $0.name == "version" || $0.name == "dn" } ?? false }
        }
        return false
    }

    package static func objects(in text: [UInt8], _ take: (Object) throws -> Void) throws {
        var lines = Lines(text)
        var entry = Entry()
        func damage(_ cause: String) -> TrustFile.Damage { .init("is LDIF that \(cause), at line \(lines.number)") }
        func endEntry() throws {
            guard entry.hasObject || !entry.owesObject else { throw damage("has an entry without its content") }
            entry = Entry()
        }
        while let line = lines.next() {
            guard !line.isEmpty else {
                try endEntry()
                continue
            }
            guard let attribute = Attribute(line) else { throw damage("has something other than an attribute") }
            if attribute.name == "dn" {
                entry.isLeaf = attribute.isBase64 || attribute.word.hasPrefix("cn=")
            } else if attribute.name == "pkddeviationlistcontent" {
                entry.hasObject = true
            } else if attributes.contains(attribute.name) {
                guard attribute.isBase64, let der = try? Base64.decode(Array(attribute.value)) else {
                    throw damage("has a value that is cut short, or is not base64")
                }
                do { try take(Object(der: der, isSigner: attribute.name == signerAttribute)) } catch let inner
                    as TrustFile.Damage
                {
                    throw damage("has a value that \(inner.cause)")
                }
                entry.hasObject = true
            } else if attribute.name == "objectclass" {
                if fullClasses.contains(attribute.word) { entry.owesObject = true }
            } else if attribute.name == "changetype", attribute.word != "add" {
                throw damage("changes an earlier download, where a complete one is needed")
            }
        }
        // A download that has broken off ends in an entry that no empty line has closed, or in the middle of a line.
        if entry.isLeaf || !(text.last == 0x0A || text.last == 0x0D) { entry.owesObject = true }
        try endEntry()
    }
}

private struct Entry {
    /// The directory names by `cn` what holds an object, and otherwise what holds other entries.
    var isLeaf = false
    var owesObject = false
    var hasObject = false
}

private struct Attribute {
    /// In lower case, without options such as ";binary".
    let name: String
    let isBase64: Bool
    let value: ArraySlice<UInt8>

    init?(_ line: [UInt8]) {
        let colon = UInt8(ascii: ":")
        let description = line.prefix {
            $0.isASCIIDigit || (0x61...0x7A).contains($0 | 0x20) || "-.;".utf8.contains($0)
        }
        guard !description.isEmpty, line[description.endIndex...].first == colon else { return nil }
        name = String(decoding: description.prefix { $0 != UInt8(ascii: ";") }, as: UTF8.self).lowercased()
        let rest = line[(description.endIndex + 1)...]
        isBase64 = rest.first == colon
        value = rest.dropFirst(isBase64 ? 1 : 0).drop { $0 == 0x20 }
    }

    var word: String { String(decoding: value.prefix(64), as: UTF8.self).lowercased() }
}

/// Lines with their continuations joined, and without comments or trailing spaces.
private struct Lines {
    private var rest: ArraySlice<UInt8>
    /// Where the line that was given last ends.
    private(set) var number = 0

    init(_ text: [UInt8]) { rest = text.dropFirst(text.starts(with: [0xEF, 0xBB, 0xBF]) ? 3 : 0) }

    mutating func next() -> [UInt8]? {
        while !rest.isEmpty {
            var line = Array(physicalLine())
            while !line.isEmpty, isContinued { line += physicalLine().dropFirst() }
            if line.first != UInt8(ascii: "#") { return line }
        }
        return nil
    }

    /// A line of nothing but spaces is an empty one.
    private var isContinued: Bool {
        rest.first == 0x20 && ![0x0A, 0x0D, nil].contains(rest.first { $0 != 0x20 && $0 != 0x09 })
    }

    private mutating func physicalLine() -> ArraySlice<UInt8> {
        var line = rest.prefix { $0 != 0x0A && $0 != 0x0D }
        rest = rest[line.endIndex...]
        rest = rest.dropFirst(rest.starts(with: [0x0D, 0x0A]) ? 2 : 1)
        number += 1
        while line.last == 0x20 || line.last == 0x09 { line.removeLast() }
        return line
    }
}
