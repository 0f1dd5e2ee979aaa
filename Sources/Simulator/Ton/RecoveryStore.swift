import Bytes
import JSON
import LibCrypto
import SmartCard

/// The wallet's recovery data, which needs neither a MAC nor the PIN.
struct RecoveryStore {
    private static let emptyBuffer = [UInt8](repeating: 0, count: 2048)

    private var buffer = emptyBuffer
    private var length = 0
    private var isSealed = false

    var sealedData: [UInt8]? { isSealed ? Array(buffer[..<length]) : nil }

    mutating func process(_ request: WalletRequest) throws -> [UInt8] {
        switch request.apdu.ins {
        case 0xD1:
            try require(!isSealed, else: 0x6F0C)
            try request.powerMayFail()
            try request.isCommit ? seal(request) : append(request)
            return []
        case 0xD5:
            buffer = Self.emptyBuffer
            try request.powerMayFail()
            self = RecoveryStore()
            return []
        case 0xD6:
            return try request.answer([sealedData == nil ? 0 : 1])
        default:
            try require(isSealed, else: 0x6F0D)
            return try read(request)
        }
    }

    private func hash() throws -> [UInt8] { try Hash.sha256.digest(Array(buffer[..<length])) }

    private mutating func append(_ request: WalletRequest) throws(Failure) {
        if request.isFirstPiece { length = 0 }
        let end = length + request.apdu.data.count
        try require(end <= buffer.count, else: .wrongLength)
        buffer.replaceSubrange(length..<end, with: request.apdu.data)
        length = end
    }

    private mutating func seal(_ request: WalletRequest) throws {
        guard try request.data(count: 32) == hash() else {
            self = RecoveryStore()
            throw Failure(0x6F0B)
        }
        isSealed = true
    }

    private func read(_ request: WalletRequest) throws -> [UInt8] {
        switch request.apdu.ins {
        case 0xD3:
            return try request.answer(hash())
        case 0xD4:
            return try request.answer(length.bigEndianBytes(2))
        default:
            // The sealed length is ignored, so the remains of a longer, abandoned upload can be read.
            _ = try request.data(count: 2)
            let start = request.short(at: 0)
            try require(start >= 0 && start + request.requestedLength <= buffer.count, else: 0x6F0A)
            return Array(buffer[start..<start + request.requestedLength])
        }
    }
}

extension RecoveryStore {
    var memory: JSON {
        ["bytes": JSON(bytes: buffer.trimmed(of: 0)), "length": JSON(length), "isSealed": .bool(isSealed)]
    }

    init(memory: JSON) throws {
        buffer = try memory.bytes("bytes", count: 0...buffer.count).filled(to: buffer.count, with: 0)
        length = try memory.integer("length", in: 0...buffer.count)
        isSealed = try memory.flag("isSealed")
    }
}
