import Bytes
import JSON
import KeyModels
import LibCrypto
import SmartCard

/// One application of the key.
protocol KeyApplet: AnyObject {
    var id: [UInt8] { get }
    func select() throws -> [UInt8]
    func process(_ command: APDU) throws -> Reply
    /// Drops whatever has been verified.
    func deselect()
}

enum Reply {
    case data([UInt8])
    case afterTouch(missed: StatusWord, () throws -> [UInt8])

    static var done: Self { .data([]) }

    static func data(needsTouch: Bool, missed: StatusWord, _ work: @escaping () throws -> [UInt8]) rethrows -> Self {
        needsTouch ? .afterTouch(missed: missed, work) : .data(try work())
    }
}

/// One key of a model.
package struct KeyUnit {
    /// What the hand does when the key waits for a touch.
    package enum Touch: String, CaseIterable, Sendable {
        case given, withheld, manual
    }

    let model: KeyModel
    let serialNumber: Int
    let touch: Touch

    var firmware: [UInt8] { model.firmware }

    func has(_ trait: Trait) -> Bool { model.has(trait) }
}

/// A key with PIV, OpenPGP and OATH, after recordings of a YubiKey 5.4.3. Other models differ from that by their traits.
package final class SecurityKeyChip: PersistentChip {
    /// Thrown in place of an answer, which `touchWait` gives later.
    struct AwaitsTouch: Error {}

    package static let kind = "securityKey"
    static let touchTimeout = Duration.seconds(15)

    let unit: KeyUnit
    let piv: PIVApplet
    let openPGP: OpenPGPApplet
    let oath: OATHApplet
    var touchWait: ((_ isTouched: Bool) -> ResponseAPDU)?
    private var selected: (any KeyApplet)?
    private var pieces = Chaining()

    init(_ unit: KeyUnit) throws {
        self.unit = unit
        piv = try PIVApplet(unit)
        openPGP = OpenPGPApplet(unit)
        oath = try OATHApplet(unit)
    }

    package init(memory: JSON) throws {
        unit = KeyUnit(
            model: KeyModel(try memory["maker"]?.choice() ?? .yubico, firmware: try memory.bytes("firmware", count: 3)),
            serialNumber: try memory.integer("serialNumber", in: 0...99_999_999),
            touch: try memory.member("touch").choice())
        piv = try PIVApplet(unit, memory: memory.member("piv"))
        openPGP = try OpenPGPApplet(unit, memory: memory.member("openpgp"))
        oath = try OATHApplet(unit, memory: memory.member("oath"))
    }

    package var memory: JSONObject {
        [
            "maker": unit.model.maker == .yubico ? nil : .string(unit.model.maker.rawValue),
            "firmware": JSON(bytes: unit.firmware), "serialNumber": JSON(unit.serialNumber),
            "touch": .string(unit.touch.rawValue), "piv": piv.memory, "openpgp": openPGP.memory, "oath": oath.memory,
        ]
    }

    /// Its writes are whole or not at all, so one that is torn has not happened.
    package func process(_ piece: APDU, tearing: Bool) throws -> ResponseAPDU {
        try require(piece.cla & ~APDU.chainingBit == 0, else: .classNotSupported)
        try require(!tearing, else: .noPreciseDiagnosis)
        if selected === oath, let page = try oath.page(for: piece) { return page }
        if let rest = pieces.nextPiece(for: piece, getResponseINS: selected === oath ? 0xA5 : 0xC0) { return rest }
        guard let command = try pieces.gather(piece, allowsChains: true) else { return ResponseAPDU() }
        let size = piece.le ?? (piece.isExtended ? .max : APDU.maxShortLe)
        switch try reply(to: command) {
        case .data(let data):
            return pieces.firstPiece(of: ResponseAPDU(data), size: size)
        case .afterTouch(let missed, let work):
            let finish = { [self] (isTouched: Bool) -> ResponseAPDU in
                guard isTouched else { return ResponseAPDU(status: missed) }
                do { return pieces.firstPiece(of: ResponseAPDU(try work()), size: size) } catch {
                    return ResponseAPDU(status: error.status)
                }
            }
            guard unit.touch == .manual else { return finish(unit.touch == .given) }
            touchWait = finish
            throw AwaitsTouch()
        }
    }

    package func losePower() {
        reset()
        piv.session = PIVApplet.Session()
        openPGP.deselect()
    }

    /// A reset reaches none of a Nitrokey's applications.
    package func reset() {
        if unit.model.maker != .nitrokey { selected?.deselect() }
        selected = nil
        touchWait = nil
        pieces = Chaining()
    }

    private var yubicoApplets: [any KeyApplet] {
        guard unit.model.maker == .yubico else { return [] }
        return [ManagementApplet(unit)] + (unit.has(.pivSerialNumber) ? [] : [OTPApplet(unit)])
    }

    private func reply(to command: APDU) throws -> Reply {
        // OATH has another use for the same instruction.
        guard command.ins == 0xA4, command.p1 == 0x04 else {
            guard let selected else { throw Failure(.instructionNotSupported) }
            return try selected.process(command)
        }
        let applets: [any KeyApplet] =
            [piv, openPGP, oath] + yubicoApplets
        let shortestAID = unit.model.maker == .nitrokey ? 6 : 5
        let next = applets.first { command.data.count >= shortestAID && $0.id.starts(with: command.data) }
        if next !== selected { selected?.deselect() }
        selected = next
        guard let next else { throw Failure(.fileNotFound) }
        return .data(try next.select())
    }
}
