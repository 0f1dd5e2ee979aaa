import Crypto
import SmartCard

/// A chip as a contactless reader shows it: bytes in, bytes out.
package final class VirtualCard {
    private let chip: any Chip
    private let uid: [UInt8]

    package init(_ chip: any Chip, uid: [UInt8]) {
        self.chip = chip
        self.uid = uid
    }

    package convenience init(_ chip: any Chip) throws(CryptoError) { self.init(chip, uid: try randomBytes(7)) }

    package func answer(_ bytes: [UInt8], tearing: Bool = false) -> [UInt8] {
        guard let command = try? APDU(parsing: bytes) else { return StatusWord.wrongLength.bytes }
        if command == .getUID { return Response(uid).encoded }
        do {
            return try chip.process(command, tearing: tearing).encoded
        } catch {
            return error.status.bytes
        }
    }

    package func losePower() { chip.losePower() }
}
