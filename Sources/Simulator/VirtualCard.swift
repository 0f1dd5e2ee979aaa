import LibCrypto
import Posix
import SmartCard

/// A card in software, for tests. It is used by one thread at a time.
public final class VirtualCard {
    enum Body {
        case made(any Chip, uid: [UInt8])
        case deferred(atr: ATR, () throws -> VirtualCard)
    }

    private(set) var body: Body
    /// Nil for a card that ends with the process.
    private var file: CardFile?

    package init(_ chip: any Chip, uid: [UInt8]) { body = .made(chip, uid: uid) }

    package convenience init(_ chip: any Chip) throws(CryptoError) { self.init(chip, uid: try randomBytes(7)) }

    /// A card that is made for its first command, so that a worker's start waits for no keys or certificates.
    package init(atr: ATR = .simulated, deferring make: @escaping () throws -> VirtualCard) {
        body = .deferred(atr: atr, make)
    }

    init(_ file: CardFile) throws {
        body = try file.body()
        self.file = file
    }

    /// As `sim.create` names it. Nil unless it can be stored.
    package var kind: String? { image?.kind }

    package var atr: ATR {
        switch body {
        case .made(let chip, _): chip.atr
        case .deferred(let atr, _): atr
        }
    }

    var image: CardImage? {
        guard case .made(let chip as any PersistentChip, let uid) = body else { return nil }
        return CardImage(chip, uid: uid)
    }

    /// Takes a stored card for this process alone, as the last worker left it. Returns false while another has it.
    func claim() throws -> Bool {
        guard let file else { return true }
        guard try file.tryToLock() else { return false }
        do { if try file.hasChanged() { body = try file.body() } } catch {
            file.unlock()
            throw error
        }
        return true
    }

    func letGo() { file?.unlock() }

    /// As `answer`. A stored card has written what the command changed before it answers, as a real one has.
    func answerDurably(_ bytes: [UInt8], tearing: Bool = false) throws -> [UInt8] {
        try saving(answer(bytes, tearing: tearing))
    }

    /// If so, the last command's answer was empty, and the real one comes from `endTouchWait`.
    var isWaitingForTouch: Bool { securityKey?.touchWait != nil }

    func endTouchWait(isTouched: Bool) throws -> [UInt8] {
        try saving(securityKey?.touchWait.take()?(isTouched).encoded ?? [])
    }

    private var securityKey: SecurityKeyChip? {
        if case .made(let chip as SecurityKeyChip, _) = body { chip } else { nil }
    }

    private func saving(_ answer: [UInt8]) throws -> [UInt8] {
        if let file, let image { try file.save(image) }
        return answer
    }

    package func answer(_ bytes: [UInt8], tearing: Bool = false) -> [UInt8] {
        switch body {
        case .deferred(_, let make):
            do { body = try make().body } catch {
                Log.write("cannot make the virtual card: \(error)")
                return StatusWord.noPreciseDiagnosis.bytes
            }
            return answer(bytes, tearing: tearing)
        case .made(let chip, let uid):
            if let scripted = (chip as? ScriptedChip)?.answer(bytes) { return scripted }
            guard let command = try? APDU(parsing: bytes) else {
                return (chip is ScriptedChip ? StatusWord.instructionNotSupported : .wrongLength).bytes
            }
            if command == .getUID { return ResponseAPDU(uid).encoded }
            do {
                return try chip.process(command, tearing: tearing).encoded
            } catch is SecurityKeyChip.AwaitsTouch {
                return []
            } catch {
                return error.status.bytes
            }
        }
    }

    package func reset() {
        if case .made(let chip, _) = body { chip.reset() }
    }

    package func losePower() {
        if case .made(let chip, _) = body { chip.losePower() }
    }
}
