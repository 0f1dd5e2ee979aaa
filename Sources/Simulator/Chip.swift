import JSON
import SmartCard

/// The software on a virtual card.
package protocol Chip: AnyObject {
    /// Runs a command. If `tearing`, the power fails part of the way through it.
    func process(_ command: APDU, tearing: Bool) throws -> ResponseAPDU

    /// Drops what a real chip keeps only while it has power.
    func losePower()

    /// For most chips, the same as losing power.
    func reset()

    var atr: ATR { get }
}

extension Chip {
    package var atr: ATR { .simulated }
    package func reset() { losePower() }
}

/// A command's failure, thrown to end it as a Java Card applet would.
struct Failure: Error {
    let status: StatusWord

    init(_ status: StatusWord) { self.status = status }
}

extension Error {
    /// How a chip reports it. Data that cannot be parsed or computed with is the sender's fault.
    var status: StatusWord { (self as? Failure)?.status ?? .incorrectData }
}

extension APDU {
    /// The block, the offset or the object that P1 and P2 name.
    var address: Int { Int(p1) << 8 | Int(p2) }
}

func require(_ condition: Bool, else status: StatusWord) throws(Failure) {
    guard condition else { throw Failure(status) }
}

/// A card without applications, standing in for the bank card that someone taps by mistake.
package final class BlankChip: PersistentChip {
    package static let kind = "blank"

    package init() {}

    package init(memory: JSON) {}

    package var memory: JSONObject { [:] }

    package func process(_ command: APDU, tearing: Bool) -> ResponseAPDU {
        ResponseAPDU(status: command.ins == 0xA4 ? .fileNotFound : .instructionNotSupported)
    }

    package func losePower() {}
}
