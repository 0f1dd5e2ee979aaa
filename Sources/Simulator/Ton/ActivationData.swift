import Bytes
import LibCrypto

/// What a TON card's owner is sent along with it.
public struct ActivationData: Sendable {
    /// The values that TON Labs publishes as its sample, which the sample cards have.
    public static let sample = ActivationData(
        serialNumber: "504394802433901126813236",
        password: Hex.literal(
            """
            F4B072E1DF2DB7CF6CD0CD681EC5CD2D071458D278E6546763CBB4860F8082FE\
            14418C8A8A55E2106CBC6CB1174F4BA6D827A26A2D205F99B7E00401DA4C15AC\
            C943274B92258114B5E11C16DA64484034F93771547FBE60DA70E273E6BD64F8\
            A4201A9913B386BCA55B6678CFD7E7E68A646A7543E9E439DD5B60B9615079FE
            """),
        commonSecret: Hex.literal("7256EFE7A77AFC7E9088266EF27A93CB01CD9432E0DB66D600745D506EE04AC4"),
        initialVector: Hex.literal("1A550F4B413D0E971C28293F9183EA8A"))

    /// 24 digits.
    public let serialNumber: String
    /// 128 bytes.
    public let password: [UInt8]
    /// 32 bytes.
    public let commonSecret: [UInt8]
    /// 16 bytes.
    public let initialVector: [UInt8]

    package static func random() throws -> ActivationData {
        let password = try randomBytes(128)
        return ActivationData(
            serialNumber: try serialNumber(of: password), password: password, commonSecret: try randomBytes(32),
            initialVector: try randomBytes(16))
    }

    /// The factory's rule: the leading decimal digits of the password's hash, read as a signed integer.
    package static func serialNumber(of password: [UInt8]) throws -> String {
        let hash = try Hash.sha256.digest(password)
        let isNegative = hash[0] >= 0x80
        var digits: [Int] = []
        func scale(by factor: Int, adding addend: Int) {
            var carry = addend
            for index in digits.indices {
                (carry, digits[index]) = (digits[index] * factor + carry).quotientAndRemainder(dividingBy: 10)
            }
            while carry > 0 {
                digits.append(carry % 10)
                carry /= 10
            }
        }
        for byte in hash { scale(by: 256, adding: Int(isNegative ? ~byte : byte)) }
        if isNegative { scale(by: 1, adding: 1) }
        return (digits.reversed() + repeatElement(0, count: 24)).prefix(24).map(String.init).joined()
    }
}
