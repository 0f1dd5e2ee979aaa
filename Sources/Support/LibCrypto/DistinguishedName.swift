import Bytes

/// An X.501 name, as certificates and certificate requests hold it.
package struct DistinguishedName: Sendable {
    /// What is wrong with a text, to follow "but".
    package struct Flaw: Error {
        package let problem: String
    }

    private static let (utf8String, printableString, ia5String) = (0x0C, 0x13, 0x16)
    private static let x520: OID = [2, 5, 4]
    private static let pilot: OID = [0, 9, 2342, 19_200_300, 100, 1]
    private static let email: OID = [1, 2, 840, 113_549, 1, 9, 1]
    /// Those of RFC 4514, section 3, and the others that OpenSSL prints for people.
    private static let types: [String: OID] = [
        "CN": x520 + [3], "SN": x520 + [4], "SERIALNUMBER": x520 + [5], "C": x520 + [6], "L": x520 + [7],
        "ST": x520 + [8], "STREET": x520 + [9], "O": x520 + [10], "OU": x520 + [11], "TITLE": x520 + [12],
        "GN": x520 + [42], "UID": pilot + [1], "DC": pilot + [25], "EMAILADDRESS": email, "E": email,
    ]

    package let encoded: TLV

    package init(commonName: String) {
        let attribute = TLV.sequence(.oid(Self.x520 + [3]), TLV(Self.utf8String, Array(commonName.utf8)))
        encoded = .sequence(TLV(0x31, containing: [attribute]))
    }

    /// As RFC 4514 spells it, with the most specific part first. Spaces around the separators do not count.
    package init(rfc4514 text: String) throws(Flaw) {
        let bytes = Array(text.unmarked.utf8).trimmedUnlessEscaped
        guard bytes.first != UInt8(ascii: "/") else {
            throw Flaw(problem: "it is in OpenSSL's form; write CN=me,O=Example for /O=Example/CN=me")
        }
        var parts: [TLV] = []
        for part in bytes.splitUnlessEscaped(at: ",").reversed() {
            let attributes = try part.splitUnlessEscaped(at: "+").map(Self.attribute)
            // DER sorts a set.
            parts.append(TLV(0x31, containing: attributes.sorted { $0.encoded.lexicographicallyPrecedes($1.encoded) }))
        }
        encoded = TLV(0x30, containing: parts)
    }

    private static func attribute(_ text: [UInt8]) throws(Flaw) -> TLV {
        guard let equals = text.firstIndex(of: UInt8(ascii: "=")) else {
            throw Flaw(problem: "a part of it is not TYPE=value; a comma or a plus in a value needs a backslash")
        }
        let type = try type(named: String(decoding: Array(text[..<equals]).trimmed, as: UTF8.self))
        let written = Array(text[(equals + 1)...]).trimmedUnlessEscaped
        guard written.first != UInt8(ascii: "#") else {
            guard let der = Hex.decode(digits: Array(written.dropFirst())), let value = try? TLV(parsing: der) else {
                throw Flaw(problem: "a value that begins with # is not DER in hex; the character needs a backslash")
            }
            return .sequence(.oid(type), value)
        }
        let value = try unescape(written)
        return .sequence(.oid(type), TLV(try stringTag(for: value, of: type), value))
    }

    private static func type(named name: String) throws(Flaw) -> OID {
        if let known = types[name.uppercased()] { return known }
        let arcs = name.split(separator: ".", omittingEmptySubsequences: false).map { Int(UInt32($0) ?? .max) }
        guard (2...64).contains(arcs.count), !arcs.contains(Int(UInt32.max)),
            arcs[0] == 2 || (arcs[0] < 2 && arcs[1] < 40)
        else {
            throw Flaw(
                problem: "it has a type that is none of \(types.keys.sorted().joined(separator: ", ")), and no OID")
        }
        return OID(arcs: arcs)
    }

    private static func unescape(_ text: [UInt8]) throws(Flaw) -> [UInt8] {
        var rest = text[...]
        var value: [UInt8] = []
        while let byte = rest.popFirst() {
            if #"";<>"#.utf8.contains(byte) {
                throw Flaw(problem: "a value has a quotation mark, a semicolon or an angle bracket without a backslash")
            } else if byte != UInt8(ascii: "\\") {
                value.append(byte)
            } else if let escaped = Hex.decode(digits: Array(rest.prefix(2))), !escaped.isEmpty {
                value += escaped
                rest = rest.dropFirst(2)
            } else if let special = rest.popFirst(), ##"\"+,;<> #="##.utf8.contains(special) {
                value.append(special)
            } else {
                throw Flaw(problem: "a backslash is followed by neither a special character nor two hex digits")
            }
        }
        guard !value.isEmpty else { throw Flaw(problem: "a value is empty") }
        guard String(validating: value, as: UTF8.self) != nil, !value.contains(where: { $0 < 0x20 }) else {
            throw Flaw(problem: "a value has a line end, a control character, or bytes that are not UTF-8")
        }
        return value
    }

    /// The string type that RFC 5280, appendix A, gives the attribute.
    private static func stringTag(for value: [UInt8], of type: OID) throws(Flaw) -> Int {
        func isLetter(_ byte: UInt8) -> Bool { (UInt8(ascii: "a")...UInt8(ascii: "z")).contains(byte | 0x20) }
        switch type {
        case types["C"]:
            guard value.count == 2, value.allSatisfy(isLetter) else { throw Flaw(problem: "C is not two letters") }
            return printableString
        case types["SERIALNUMBER"]:
            guard value.allSatisfy({ isLetter($0) || $0.isASCIIDigit || " '()+,-./:=?".utf8.contains($0) }) else {
                throw Flaw(problem: "serialNumber has a character that a PrintableString lacks")
            }
            return printableString
        case types["DC"], email:
            guard value.allSatisfy({ $0 < 0x80 }) else { throw Flaw(problem: "DC or emailAddress is not ASCII") }
            return ia5String
        default:
            return utf8String
        }
    }
}

extension [UInt8] {
    fileprivate func splitUnlessEscaped(at separator: Unicode.Scalar) -> [[UInt8]] {
        var isEscaped = false
        return split(omittingEmptySubsequences: false) { byte in
            defer { isEscaped = !isEscaped && byte == UInt8(ascii: "\\") }
            return !isEscaped && byte == UInt8(ascii: separator)
        }.map(Array.init)
    }

    /// A last space stays if a backslash escapes it.
    fileprivate var trimmedUnlessEscaped: [UInt8] {
        let inner = trimmed
        let endsInEscape = !inner.reversed().prefix { $0 == UInt8(ascii: "\\") }.count.isMultiple(of: 2)
        return endsInEscape && last != inner.last ? inner + [UInt8(ascii: " ")] : inner
    }
}
