/// An ASN.1 object identifier.
package struct OID: Hashable, Sendable, ExpressibleByArrayLiteral {
    package let arcs: [Int]

    package init(arcs: [Int]) { self.arcs = arcs }
    package init(arrayLiteral arcs: Int...) { self.arcs = arcs }

    package init(content: [UInt8]) throws(MalformedBytes) {
        var numbers: [Int] = []
        var number = 0
        for byte in content {
            guard number < 1 << 48 else { throw MalformedBytes() }
            number = number << 7 | Int(byte & 0x7F)
            if byte & 0x80 == 0 {
                numbers = numbers + [number]
                number = 0
            }
            guard numbers.count <= 64 else { throw MalformedBytes() }
        }
        guard let first = numbers.first, let last = content.last, last & 0x80 == 0 else { throw MalformedBytes() }
        let root = min(first / 40, 2)
        arcs = [root, first - root * 40] + numbers.dropFirst()
    }

    package var content: [UInt8] {
        let root: Int = arcs.prefix(2).reduce(0) { $0 * 40 + $1 }
        return ([root] + arcs.dropFirst(2)).flatMap { (number: Int) -> [UInt8] in
            var bytes = [UInt8(number & 0x7F)]
            for rest in sequence(first: number >> 7, next: { $0 >> 7 }).prefix(while: { $0 > 0 }) {
                bytes.insert(UInt8(rest & 0x7F) | 0x80, at: 0)
            }
            return bytes
        }
    }

    package var dotted: String { arcs.map(String.init).joined(separator: ".") }

    package static func + (base: OID, arcs: [Int]) -> OID { OID(arcs: base.arcs + arcs) }

    /// The arcs that follow `base`; nil if this does not start with it.
    package func arcs(after base: OID) -> [Int]? {
        arcs.starts(with: base.arcs) ? Array(arcs.dropFirst(base.arcs.count)) : nil
    }
}

/// The universal types of ASN.1 that cards use.
extension TLV {
    package static func sequence(_ children: TLV?...) -> TLV { TLV(0x30, containing: children.compactMap { $0 }) }
    package static func oid(_ oid: OID) -> TLV { TLV(0x06, oid.content) }
    package static func integer(_ value: Int) -> TLV { unsignedInteger(value.shortestBytes) }

    package static func unsignedInteger(_ bytes: [UInt8]) -> TLV {
        let digits = Array(bytes.drop { $0 == 0 })
        return TLV(0x02, (digits.first ?? 0x80) >= 0x80 ? [0] + digits : digits)
    }

    package var oid: OID { get throws(MalformedBytes) { try OID(content: expecting(0x06).value) } }

    /// A small integer that is not negative.
    package var integer: Int {
        get throws(MalformedBytes) {
            var reader = ByteReader(try expecting(0x02).value)
            return try reader.integer(bytes: value.count)
        }
    }
}
