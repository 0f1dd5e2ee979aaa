import Bytes
import LibCrypto
import SmartCard

/// The wallet's keychain commands, over the arrays of `KeyStore`.
extension WalletApplet {
    func useKeychain(_ request: WalletRequest) throws -> [UInt8] {
        switch request.apdu.ins {
        case 0xB0...0xB2, 0xBB: try read(request)
        case 0xB3...0xB6: try write(request)
        case 0xB7, 0xBC, 0xBE, 0xBF: try delete(request)
        default: try count(request)
        }
    }

    private func count(_ request: WalletRequest) throws -> [UInt8] {
        try authenticate(request, payload: 0)
        let number =
            switch request.apdu.ins {
            case 0xB8: keys.count
            case 0xB9: KeyStore.capacity - keys.used
            case 0xBA: keys.used
            case 0xE1: keys.deletion.bytesAfter / KeyStore.bytesAMove
            case 0xE2: keys.deletion.slotsAfter / KeyStore.slotsAMove
            case 0xE3: keys.deletion.byteMoves
            default: keys.deletion.slotMoves
            }
        return try request.answer(number.bigEndianBytes(2))
    }

    private func read(_ request: WalletRequest) throws -> [UInt8] {
        switch request.apdu.ins {
        case 0xBB:
            try authenticate(request, payload: 2)
            try request.expect(le: 34)
            let slot = try keys.liveSlot(request.short(at: 0))
            return slot.id + slot.length.bigEndianBytes(2)
        case 0xB1:
            let id = try authenticate(request, payload: 32)
            try request.expect(le: 4)
            let index = try keys.index(of: id)
            return index.bigEndianBytes(2) + keys.slots[index].length.bigEndianBytes(2)
        case 0xB0:
            let id = try authenticate(request, payload: 32)
            let slot = keys.slots[try keys.index(of: id)]
            try requireID(id, of: keys.bytes(at: slot.offset, count: slot.length))
            return []
        default:
            try authenticate(request, payload: 4)
            let slot = try keys.liveSlot(request.short(at: 0))
            let start = request.short(at: 2)
            try require(start >= 0 && start < slot.length, else: 0x7F01)
            let bytes = try keys.bytes(at: slot.offset + start, count: request.requestedLength)
            try require(start + bytes.count <= slot.length, else: 0x7F01)
            return bytes
        }
    }

    private func write(_ request: WalletRequest) throws -> [UInt8] {
        switch request.apdu.ins {
        case 0xB3:
            try require(keys.count < KeyStore.slotCount, else: 0x7F08)
            keys.announcedSize = 0
            keys.upload = []
            try authenticate(request, payload: 2)
            let size = request.short(at: 0)
            try require((1...8192).contains(size), else: .wrongLength)
            try require(size <= KeyStore.capacity - keys.used, else: 0x7F03)
            keys.announcedSize = size
            return []
        case 0xB4:
            try require(keys.count < KeyStore.slotCount, else: 0x7F08)
            try require(keys.announcedSize > 0, else: 0x7F04)
            guard let id = try upload(request, size: keys.announcedSize) else { return [] }
            try request.powerMayFail()
            try keys.appendUpload(id: id)
        case 0xB5:
            try authenticate(request, payload: 2)
            keys.target = nil
            _ = try keys.liveSlot(request.short(at: 0))
            keys.target = request.short(at: 0)
            return []
        default:
            // Nothing checks that the target is still live, or still the key that was meant.
            guard let target = keys.target else { throw Failure(0x7F07) }
            guard let id = try upload(request, size: keys.slots[target].length) else { return [] }
            try keys.overwrite(at: keys.slots[target].offset, with: keys.upload)
            try request.powerMayFail()
            keys.slots[target].id = id
            keys.target = nil
            keys.upload = []
        }
        return keys.count.bigEndianBytes(2)
    }

    /// Takes a piece of a key and returns nil, or checks a commit and returns the key's id.
    private func upload(_ request: WalletRequest, size: Int) throws -> [UInt8]? {
        guard request.isCommit else {
            let length = request.byte(at: 0)
            try require((1...189).contains(length), else: .wrongLength)
            let piece = try authenticate(request, payload: 1 + length).dropFirst()
            if request.isFirstPiece { keys.upload = [] }
            try require(keys.upload.count + length <= size, else: 0x7F02)
            keys.upload += piece
            return nil
        }
        try require(keys.upload.count == size, else: 0x7F05)
        let id = try authenticate(request, payload: 32)
        try request.expect(le: 2)
        try require(size > 0, else: .wrongLength)
        try requireID(id, of: keys.upload)
        try require((try? keys.index(of: id)) == nil, else: 0x7F06)
        return id
    }

    private func delete(_ request: WalletRequest) throws -> [UInt8] {
        switch request.apdu.ins {
        case 0xBC:
            try authenticate(request, payload: 0)
            keys.erase()
            try request.powerMayFail()
            state = .working
            return []
        case 0xB7:
            try authenticate(request, payload: 2)
            _ = try keys.liveSlot(request.short(at: 0))
            try request.expect(le: 2)
            try request.powerMayFail()
            state = .deleting
            return keys.startDeleting(request.short(at: 0)).bigEndianBytes(2)
        default:
            let movesSlots = request.apdu.ins == 0xBF
            try require(!movesSlots || keys.deletion.hasMovedBytes, else: 0x7F09)
            try authenticate(request, payload: 0)
            try request.expect(le: 1)
            try request.powerMayFail()
            let isDone = movesSlots ? keys.moveSlots() : try keys.moveBytes()
            if movesSlots, isDone { state = .working }
            return [isDone ? 1 : 0]
        }
    }

    private func requireID(_ id: [UInt8], of key: [UInt8]) throws {
        try require(constantTimeEqual(try Hash.sha256.hmac(key, key: macKey), id), else: 0x8F02)
    }
}
