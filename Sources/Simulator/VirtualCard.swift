import Crypto
import SmartCard

/// The software on a virtual card.
package protocol Chip: AnyObject {
    /// Runs a command. If `tearing`, the power fails part of the way through it.
    func process(_ command: APDU, tearing: Bool) throws -> Response

    /// Drops what a real chip keeps only while it has power.
    func losePower()
}

/// A command's failure, thrown to end it as a Java Card applet would.
struct Failure: Error {
    let status: StatusWord

    init(_ status: StatusWord) { self.status = status }
}

extension Error {
    /// How a chip reports it. Data that cannot be parsed or computed with is the sender's fault.
    var status: StatusWord { (self as? Failure)?.status ?? .wrongData }
}

func require(_ condition: Bool, else status: StatusWord) throws(Failure) {
    guard condition else { throw Failure(status) }
}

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

/// A card without applications, standing in for the bank card that someone taps by mistake.
package final class BlankChip: Chip {
    package init() {}

    package func process(_ command: APDU, tearing: Bool) -> Response {
        Response(status: command.ins == 0xA4 ? .notFound : .unknownInstruction)
    }

    package func losePower() {}
}
