import Bytes
import LibCrypto
import SmartCard

/// What opens a chip: something that is printed on its document.
public enum Password: Equatable, Sendable, CustomStringConvertible {
    /// Three fields of the MRZ, each with its check digit.
    case mrzInformation([UInt8])
    /// The card access number, which only PACE takes.
    case can([UInt8])

    package static func document(number: [UInt8], birth: [UInt8], expiry: [UInt8]) -> Password {
        let filled = number + repeatElement(MRZ.filler, count: max(0, 9 - number.count))
        return .mrzInformation([filled, birth, expiry].flatMap { $0 + [MRZ.checkDigit(of: $0)] })
    }

    /// A document number as the MRZ spells it.
    package static func number(typed text: String) throws(MRZ.Invalid) -> [UInt8] {
        let number = MRZ.normalised(text)
        guard (1...23).contains(number.count), number.allSatisfy({ MRZ.value(of: $0) != nil }) else {
            throw MRZ.Invalid(problem: "it is not 1 to 23 letters and digits; the MRZ has < for any other character")
        }
        return number
    }

    /// YYMMDD from that or from YYYY-MM-DD. An unknown part of a date of birth is printed as `<`.
    package static func date(typed text: String) throws(MRZ.Invalid) -> [UInt8] {
        var date = MRZ.normalised(text)
        let dash = UInt8(ascii: "-")
        if date.count == 10, date[4] == dash, date[7] == dash, date.prefix(2).allSatisfy(\.isASCIIDigit) {
            date = Array(date[2..<4] + date[5..<7] + date[8...])
        }
        guard date.count == 6, date.allSatisfy({ $0.isASCIIDigit || $0 == MRZ.filler }) else {
            throw MRZ.Invalid(problem: "in any other form the order of day, month and year is ambiguous")
        }
        let parts = date.pieces(of: 2).map { Int(String(decoding: $0, as: UTF8.self)) ?? 0 }
        guard (parts[1] <= 12 && parts[2] <= 31) || date.elementsEqual(MRZ.never.utf8) else {
            throw MRZ.Invalid(problem: "it has no such month or day")
        }
        return date
    }

    /// It never shows the password.
    public var description: String { "Password(redacted)" }

    /// How MSE:Set AT names it.
    package var reference: UInt8 { if case .can = self { 2 } else { 1 } }

    /// What PACE derives its password key from.
    package func encoded() throws -> [UInt8] {
        switch self {
        case .mrzInformation(let information): try Hash.sha1.digest(information)
        case .can(let digits): digits
        }
    }

    var rejected: CardError {
        let what = reference == 2 ? "card access number" : "document number and dates"
        return CardError(
            .wrongSecret(param: reference == 2 ? "can" : "mrz"),
            "The chip did not accept the \(what). Check the document and try again.")
    }
}
