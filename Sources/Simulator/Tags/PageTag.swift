import Bytes
import SmartCard

/// An NTAG21x or an Ultralight, after NXP's data sheets. It lacks their counters and the Ultralight C's 3DES.
final class PageTag: TagBody {
    struct Sheet {
        let pageCount: Int
        /// Empty for the two chips that came before GET_VERSION and the password.
        let version: [UInt8]
        let locks: (page: Int, pagesPerBit: Int)?
        /// What the factory writes from page 3 on.
        let written: [UInt8]

        init(_ pageCount: Int, version: StaticString = "", locks: (Int, Int)? = nil, written: StaticString = "") {
            self.pageCount = pageCount
            self.version = Hex.literal(version)
            self.locks = locks
            self.written = Hex.literal(written)
        }

        var configurationPage: Int? { version.isEmpty ? nil : pageCount - 4 }
        var isUltralightC: Bool { version.isEmpty && locks != nil }

        func factoryBytes(uid: [UInt8]) -> [UInt8] {
            var bytes = [UInt8](repeating: 0, count: 4 * pageCount)
            let checks = [uid[0..<3].reduce(0x88, ^), uid[3...].reduce(0, ^)]
            bytes.overwrite(at: 0, with: Array(uid[0..<3]) + [checks[0]] + uid[3...] + [checks[1], 0x48])
            bytes.overwrite(at: 12, with: written)
            if let locks { bytes[4 * locks.page + 3] = 0xBD }
            if isUltralightC { bytes[4 * 42] = 0x30 }
            if let configurationPage {
                bytes.overwrite(at: 4 * configurationPage, with: Hex.literal("040000FF 00050000 FFFFFFFF"))
            }
            return bytes
        }
    }

    /// The configuration as it was when the tag was last activated. A change counts only from the next time.
    private struct Latch {
        var firstProtectedPage = Int.max
        var protectsReading = false
        var isFrozen = false
    }

    private(set) var bytes: [UInt8]
    var wrongPasswords = 0
    private let sheet: Sheet
    private var latch = Latch()
    private var isIdle = false
    private var isAuthenticated = false

    init(_ sheet: Sheet, bytes: [UInt8]) {
        self.sheet = sheet
        self.bytes = bytes
        losePower()
    }

    func losePower() {
        isIdle = false
        isAuthenticated = false
        if let page = sheet.configurationPage {
            let access = bytes[4 * page + 4]
            latch = Latch(
                firstProtectedPage: Int(bytes[4 * page + 3]), protectsReading: access & 0x80 != 0,
                isFrozen: access & 0x40 != 0)
        } else if sheet.isUltralightC {
            latch = Latch(firstProtectedPage: Int(bytes[4 * 42]), protectsReading: bytes[4 * 43] & 1 == 0)
        }
    }

    /// It takes raw frames both as an ACR122U and as an ACR1252U does.
    func process(_ command: APDU, tearing: Bool) throws -> ResponseAPDU {
        let reply: [UInt8]?
        switch command.ins {
        case 0xB0 where command.p1 == 0:
            reply = answer([0x30, command.p2]).map { Array($0.prefix(command.le ?? 16)) }
        case 0xD6 where command.p1 == 0:
            reply = answer([0xA2, command.p2] + command.data, tearing: tearing)
        case 0x00 where command.data.starts(with: [0xD4, 0x42]):
            let inner = answer(Array(command.data.dropFirst(2)), tearing: tearing)
            reply = [0xD5, 0x43, inner == nil ? 0x01 : 0x00] + (inner ?? [])
        case 0x00:
            reply = answer(command.data, tearing: tearing)
        default:
            reply = nil
        }
        return reply.map { ResponseAPDU($0) } ?? ResponseAPDU(status: VirtualTag.failure)
    }

    /// Nil is a NAK or silence, after which the tag is idle.
    private func answer(_ frame: [UInt8], tearing: Bool = false) -> [UInt8]? {
        guard !isIdle else { return nil }
        isIdle = true
        let operands = frame.dropFirst().map(Int.init)
        let isModern = sheet.configurationPage != nil
        let reply: [UInt8]?
        switch (frame.first, operands.count) {
        case (0x30, 1) where operands[0] < readablePageCount:
            reply = (0..<4).flatMap { shown((operands[0] + $0) % readablePageCount) }
        case (0x3A, 2) where isModern && operands[0] <= operands[1] && operands[1] < readablePageCount:
            reply = (operands[0]...operands[1]).flatMap(shown)
        case (0xA2, 5) where isWritable(operands[0]):
            write(Array(frame.suffix(4)), to: operands[0], tearing: tearing)
            reply = []
        case (0x60, 0) where isModern: reply = sheet.version
        case (0x3C, 1) where isModern: reply = [UInt8](repeating: 0, count: 32)
        case (0x1B, 4): reply = authenticate(Array(frame.dropFirst()))
        // It stays deaf to all but the answer to this challenge, which it cannot check.
        case (0x1A, 1) where sheet.isUltralightC: return [0xAF] + bytes.prefix(8)
        default: reply = nil
        }
        isIdle = reply == nil
        return reply
    }

    private func authenticate(_ password: [UInt8]) -> [UInt8]? {
        guard let page = sheet.configurationPage else { return nil }
        let limit = Int(bytes[4 * page + 4] & 0x07)
        guard limit == 0 || wrongPasswords < limit else { return nil }
        isAuthenticated = password == stored(page + 2)
        wrongPasswords = isAuthenticated || limit == 0 ? 0 : wrongPasswords + 1
        return isAuthenticated ? Array(stored(page + 3).prefix(2)) : nil
    }

    // MARK: Reading

    private var readablePageCount: Int {
        let end = sheet.isUltralightC ? 44 : sheet.pageCount
        return latch.protectsReading && !isAuthenticated ? min(end, latch.firstProtectedPage) : end
    }

    private func stored(_ page: Int) -> [UInt8] { Array(bytes[4 * page..<4 * page + 4]) }

    private func shown(_ page: Int) -> [UInt8] {
        guard let configuration = sheet.configurationPage else { return stored(page) }
        guard page < configuration + 2 else { return [0, 0, 0, 0] }
        let mirror = stored(configuration)
        guard mirror[2] > 3, page < configuration - 1 else { return stored(page) }
        let uid = (bytes[0..<3] + bytes[4..<8]).hex
        let text = Array(["", uid, "000000", uid + "x000000"][Int(mirror[0] >> 6)].utf8)
        let start = 4 * Int(mirror[2]) + Int(mirror[0] >> 4 & 0x03)
        return (4 * page..<4 * page + 4).map { text.indices.contains($0 - start) ? text[$0 - start] : bytes[$0] }
    }

    // MARK: Writing

    private func isWritable(_ page: Int) -> Bool {
        guard (2..<sheet.pageCount).contains(page), isAuthenticated || page < latch.firstProtectedPage else {
            return false
        }
        if let first = sheet.configurationPage, latch.isFrozen, (first...first + 1).contains(page) { return false }
        if (3..<16).contains(page) { return word(at: 10) >> page & 1 == 0 }
        if sheet.isUltralightC, page >= 42 { return word(at: 160) >> (13 + min(page - 42, 2)) & 1 == 0 }
        guard let locks = sheet.locks, (16..<locks.page).contains(page) else { return true }
        let group = (page - 16) / locks.pagesPerBit
        return word(at: 4 * locks.page) >> (sheet.isUltralightC ? [1, 2, 3, 5, 6, 7][group] : group) & 1 == 0
    }

    /// Bits of the locks and of the container can only be set, and their writes cannot tear.
    private func write(_ data: [UInt8], to page: Int, tearing: Bool) {
        func set(_ bits: Int, at offset: Int) {
            bytes[offset] |= UInt8(bits & 0xFF)
            bytes[offset + 1] |= UInt8(bits >> 8)
        }
        let low = Int(data[0]) | Int(data[1]) << 8
        let high = Int(data[2]) | Int(data[3]) << 8
        switch page {
        case 2:
            let frozen = zip(0..., [0x0008, 0x03F0, 0xFC00]).filter { bit, _ in word(at: 10) >> bit & 1 == 1 }
            set(high & ~frozen.reduce(0) { $0 | $1.1 }, at: 10)
        case 3:
            set(low, at: 12)
            set(high, at: 14)
        case sheet.locks?.page:
            let frozen = (0..<8).filter { bytes[4 * page + 2] >> $0 & 1 == 1 }.reduce(0) { $0 | 0x03 << (2 * $1) }
            set(low & ~frozen, at: 4 * page)
            set(high & 0xFF, at: 4 * page + 2)
        default:
            bytes.overwrite(at: 4 * page, with: data, tearing: tearing)
        }
    }

    private func word(at offset: Int) -> Int { Int(bytes[offset]) | Int(bytes[offset + 1]) << 8 }
}
