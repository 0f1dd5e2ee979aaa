import Bytes
import Posix

/// The zone's dates have no century.
extension MRZ {
    /// The date of expiry of a card that never expires.
    static let never = "999999"

    /// YYYY-MM-DD. No document with a chip expired in the 1900s.
    public var expiryDate: String? { expiry.map(Self.spelt) }

    /// YYYY-MM-DD, in the century that DG11 gives, or else the latest that is possible.
    public var birthDate: String? {
        if let full = fullDateOfBirth, full.count == 8, full.hasSuffix(dateOfBirth), let century = Int(full.prefix(2)),
            (18...20).contains(century)
        {
            return Self.day(dateOfBirth, century: century).map(Self.spelt)
        }
        let latest = min(todayAsNumber(), expiry ?? .max)
        return [20, 19].lazy.compactMap { Self.day(dateOfBirth, century: $0) }.first { $0 <= latest }.map(Self.spelt)
    }

    var hasExpired: Bool {
        // A date with a part unknown, or out of range, still says in which year.
        dateOfExpiry != Self.never && dateOfExpiry != "000000"
            && Int(dateOfExpiry).map { 20_000_000 + $0 < todayAsNumber() } ?? false
    }

    private var expiry: Int? { Self.day(dateOfExpiry, century: 20) }

    /// As the number YYYYMMDD. Nil unless the calendar has it.
    private static func day(_ date: String, century: Int) -> Int? {
        guard let short = Int(date) else { return nil }
        let year = century * 100 + short / 10_000
        let month = short / 100 % 100
        let day = short % 100
        let isLeap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)
        let lengths = [31, isLeap ? 29 : 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]
        return (1...12).contains(month) && (1...lengths[month - 1]).contains(day) ? century * 1_000_000 + short : nil
    }

    private static func spelt(_ day: Int) -> String {
        let digits = String(day)
        return "\(digits.prefix(4))-\(digits.dropFirst(4).prefix(2))-\(digits.suffix(2))"
    }
}
