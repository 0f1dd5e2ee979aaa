import Bytes
import LibCrypto
import SmartCard

/// Both directions of secure messaging (Doc 9303-11, 9.8). Each call is one message, and counts as one.
extension SecureMessaging {
    /// Wraps a command: its data in DO'87' or DO'85', its Le in DO'97', and the MAC in DO'8E'.
    public mutating func protect(_ command: APDU) throws -> APDU {
        guard command.data.count <= 65_000, (1...65_536).contains(command.le ?? 1) else {
            throw CardError(
                .badParam("command"), "A protected command has up to 65,000 bytes, and an Le of 1 to 65,536.")
        }
        var outer = APDU(cla: command.cla | 0x0C, ins: command.ins, p1: command.p1, p2: command.p2)
        let le = command.le.map { TLV(0x97, $0.bigEndianBytes($0 > 256 ? 2 : 1)) }
        outer.data = try seal(command.data, then: le, header: outer.header, ins: command.ins)
        outer.le = outer.data.count > 255 || command.le ?? 0 > 256 ? 65_536 : 256
        return outer
    }

    package mutating func unprotect(_ command: APDU) throws -> APDU {
        let (data, objects) = try open(command.data, header: command.header)
        var inner = APDU(cla: command.cla & ~0x0C, ins: command.ins, p1: command.p1, p2: command.p2, data: data)
        if let field = objects[tag: 0x97] {
            guard (1...2).contains(field.count) else { throw MalformedBytes() }
            var reader = ByteReader(field)
            let le = try reader.integer(bytes: field.count)
            inner.le = le == 0 ? 1 << (8 * field.count) : le
        }
        return inner
    }

    package mutating func protect(_ response: ResponseAPDU, to ins: UInt8) throws -> ResponseAPDU {
        let data = try seal(response.data, then: TLV(0x99, response.status.bytes), header: nil, ins: ins)
        return ResponseAPDU(data, status: response.status)
    }

    /// Checks and unwraps a response. Only the status in DO'99' counts, never the outer one. After an error the session is over.
    public mutating func unprotect(_ response: ResponseAPDU) throws -> ResponseAPDU {
        guard let (data, objects) = try? open(response.data, header: nil), let status = objects[tag: 0x99],
            status.count == 2
        else {
            throw CardError(.badResponse, "The response is not under this session's secure messaging.")
        }
        return ResponseAPDU(data, status: StatusWord(status[0], status[1]))
    }

    private mutating func seal(_ data: [UInt8], then trailer: TLV?, header: [UInt8]?, ins: UInt8) throws -> [UInt8] {
        advance()
        var objects: [UInt8] = []
        if !data.isEmpty {
            let cryptogram = try encryption.encrypt(cipher.pad(data), iv: iv())
            objects = (ins.isMultiple(of: 2) ? TLV(0x87, [0x01] + cryptogram) : TLV(0x85, cryptogram)).encoded
        }
        objects += trailer?.encoded ?? []
        return objects + TLV(0x8E, try checksum(of: objects, header: header)).encoded
    }

    /// Nothing is parsed or decrypted until the MAC, which comes last, has been found right.
    private mutating func open(_ bytes: [UInt8], header: [UInt8]?) throws -> (data: [UInt8], objects: [TLV]) {
        advance()
        let covered = Array(bytes.dropLast(10))
        guard constantTimeEqual(bytes.suffix(10), TLV(0x8E, try checksum(of: covered, header: header)).encoded) else {
            throw MalformedBytes()
        }
        let objects = try TLV.list(covered)
        guard let cryptogram = objects[tag: 0x87].map({ Array($0.dropFirst()) }) ?? objects[tag: 0x85] else {
            return ([], objects)
        }
        return (try cipher.unpad(encryption.decrypt(cryptogram, iv: iv())), objects)
    }

    private func checksum(of objects: [UInt8], header: [UInt8]?) throws -> [UInt8] {
        try mac(cipher.pad(counter + (header.map(cipher.pad) ?? []) + objects))
    }

    private func iv() throws -> [UInt8]? { cipher == .tripleDES ? nil : try encryption.encrypt(counter) }
}

extension APDU {
    fileprivate var header: [UInt8] { [cla, ins, p1, p2] }
}
