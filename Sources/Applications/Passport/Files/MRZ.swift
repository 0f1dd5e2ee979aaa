import Bytes

/// The machine-readable zone of ICAO Doc 9303, in any of its three sizes.
public struct MRZ: Sendable {
    /// Text that is no MRZ.
    public struct Invalid: Error {
        /// What is wrong, worded to follow "but". It quotes none of the text.
        public let problem: String
    }

    private struct Layout {
        let lineLength: Int
        let name: Range<Int>
        let number: Int
        /// The holder's.
        public let nationality: Int
        /// The date of birth. The sex and the date of expiry follow it.
        let birth: Int
        var optional: [Range<Int>]
        /// What the last check digit covers, and where it stands.
        var composite: (ranges: [Range<Int>], digit: Int)?

        /// A visa's optional data runs to the end, with no check digit (Doc 9303-7).
        var ofVisa: Layout {
            var visa = self
            visa.optional = [birth + 15..<2 * lineLength]
            visa.composite = nil
            return visa
        }

        static let bySize = [
            90: Layout(
                lineLength: 30, name: 60..<90, number: 5, nationality: 45, birth: 30, optional: [15..<30, 48..<59],
                composite: ([5..<37, 38..<45, 48..<59], 59)),
            72: Layout(
                lineLength: 36, name: 5..<36, number: 36, nationality: 46, birth: 49, optional: [64..<71],
                composite: ([36..<46, 49..<56, 57..<71], 71)),
            88: Layout(
                lineLength: 44, name: 5..<44, number: 44, nationality: 54, birth: 57, optional: [72..<86],
                composite: ([44..<54, 57..<64, 65..<87], 87)),
        ]
    }

    static let filler = UInt8(ascii: "<")

    /// Its two or three lines.
    public let lines: [String]
    /// The document code, such as P.
    public let type: String
    /// The issuing state or organisation.
    public let issuer: String
    /// The primary identifier.
    public let surname: String
    /// The secondary identifier.
    public let givenNames: String
    /// Without its fillers.
    public let documentNumber: String
    package let nationality: String
    /// YYMMDD, as the zone has no century.
    public let dateOfBirth: String
    /// YYMMDD.
    public let dateOfExpiry: String
    /// F, M, or X for unspecified.
    public let sex: String
    /// The issuer's own.
    public let optionalData: String
    /// The fields whose check digit is wrong.
    public let failedChecks: [String]
    /// What opens this document's chip.
    public let password: Password
    /// YYYYMMDD, where the document has it elsewhere.
    var fullDateOfBirth: String?

    private static let passwordFields = ["documentNumber", "dateOfBirth", "dateOfExpiry"]

    /// Reads a zone as people type or scan it, and insists on its check digits, or on those that open its chip.
    public init(typed text: String, isOnlyPassword: Bool = false) throws(Invalid) {
        try self.init(Self.normalised(text))
        guard let field = failedChecks.first(where: { !isOnlyPassword || Self.passwordFields.contains($0) }) else {
            return
        }
        guard lines[0].count != 36 || !lines[0].hasPrefix("IDFRA") else {
            throw Invalid(
                problem: "it is of a French identity card from before 2021, which has a layout of its own and no chip")
        }
        throw Invalid(problem: "the check digit of \(field) is wrong; look for O and 0, or I and 1, swapped")
    }

    /// Reads the zone as a chip stores it, without line breaks.
    package init(_ zone: [UInt8]) throws(Invalid) {
        guard zone.allSatisfy({ Self.value(of: $0) != nil }) else {
            throw Invalid(problem: "it has a character other than A to Z, 0 to 9 and <")
        }
        guard var layout = Layout.bySize[zone.count] else {
            throw Invalid(
                problem: "it has \(zone.count) characters, not 88, 72 or 90; count the < at the end of each line")
        }
        let isVisa = zone[0] == UInt8(ascii: "V") && layout.lineLength > 30
        if isVisa { layout = layout.ofVisa }
        func field(_ start: Int, _ count: Int) -> [UInt8] { Array(zone[start..<start + count]) }

        var number = field(layout.number, 9)
        var numberDigit = zone[layout.number + 9]
        var optional = layout.optional.map { Array(zone[$0]) }
        // A longer number goes on in the optional field, and has its check digit there.
        if numberDigit == Self.filler, layout.lineLength < 44,
            case let rest = optional[0].prefix(while: { $0 != Self.filler }), let digit = rest.last
        {
            // Belgium and Portugal count the < that stands in the digit's place.
            let countsFiller = Self.checkDigit(of: number + [Self.filler] + rest.dropLast()) == digit
            number = number + rest.dropLast()
            numberDigit = countsFiller ? Self.checkDigit(of: number) : digit
            optional[0].removeFirst(rest.count)
        }
        let birth = field(layout.birth, 6)
        let expiry = field(layout.birth + 8, 6)
        var checks = [
            ("documentNumber", number, numberDigit), ("dateOfBirth", birth, zone[layout.birth + 6]),
            ("dateOfExpiry", expiry, zone[layout.birth + 14]),
        ]
        if layout.lineLength == 44, !isVisa, zone[72...86].contains(where: { $0 != Self.filler }) {
            checks.append(("optionalData", optional[0], zone[86]))
        }
        if let (ranges, digit) = layout.composite {
            checks.append(("composite", ranges.flatMap { zone[$0] }, zone[digit]))
        }
        failedChecks = checks.filter { Self.checkDigit(of: $1) != $2 }.map(\.0)

        let name = zone[layout.name]
        let gap = name.indices.first { name[$0...].starts(with: [Self.filler, Self.filler]) } ?? name.endIndex
        lines = zone.pieces(of: layout.lineLength).map { String(decoding: $0, as: UTF8.self) }
        type = Self.words(field(0, 2))
        issuer = Self.words(field(2, 3))
        nationality = Self.words(field(layout.nationality, 3))
        surname = Self.words(Array(name[..<gap]))
        givenNames = Self.words(Array(name[gap...]))
        dateOfBirth = String(decoding: birth, as: UTF8.self)
        dateOfExpiry = String(decoding: expiry, as: UTF8.self)
        sex = ["F", "M"].first { $0 == Self.words(field(layout.birth + 7, 1)) } ?? "X"
        documentNumber = Self.words(number)
        optionalData = Self.words(Array(optional.joined(separator: [Self.filler])))
        password = .document(number: number, birth: birth, expiry: expiry)
    }

    package static func checkDigit(of field: [UInt8]) -> UInt8 {
        let sum = field.enumerated().reduce(0) { $0 + (value(of: $1.element) ?? 0) * [7, 3, 1][$1.offset % 3] }
        return UInt8(ascii: "0") + UInt8(sum % 10)
    }

    /// Upper case, without white space or the invisible characters that copying brings along.
    static func normalised(_ text: String) -> [UInt8] {
        let visible = text.unicodeScalars.filter {
            !$0.properties.isWhitespace && $0.properties.generalCategory != .format
        }
        return String(visible).utf8.map { (0x61...0x7A).contains($0) ? $0 - 0x20 : $0 }
    }

    static func value(of character: UInt8) -> Int? {
        switch character {
        case filler: 0
        case UInt8(ascii: "0")...UInt8(ascii: "9"): Int(character) - 0x30
        case UInt8(ascii: "A")...UInt8(ascii: "Z"): Int(character) - 0x41 + 10
        default: nil
        }
    }

    static func words(_ field: [UInt8]) -> String {
        field.split(separator: filler).map { String(decoding: $0, as: UTF8.self) }.joined(separator: " ")
    }
}
