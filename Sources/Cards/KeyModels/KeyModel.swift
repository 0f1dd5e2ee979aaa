/// A security key's maker and firmware, from which all its traits follow. The client and the virtual key share this.
package struct KeyModel: Equatable, Sendable {
    package enum Maker: String, CaseIterable, Sendable {
        case yubico, nitrokey, canokey, gnuk
    }

    package let maker: Maker
    package let firmware: [UInt8]

    package init(_ maker: Maker, firmware: [UInt8] = []) {
        self.maker = maker
        self.firmware = firmware
    }

    package func has(_ trait: Trait) -> Bool { trait.holders.contains { $0.includes(self) } }
}

/// Some of one maker's keys.
struct Models {
    static let nitrokey3 = Models(maker: .nitrokey)
    /// As it is in release 1.6. From 2.0 on it has PIV metadata, and so tells for itself.
    static let canoKey = Models(maker: .canokey)
    static let gnuk = Models(maker: .gnuk)

    let maker: KeyModel.Maker
    var from: [UInt8] = []
    var before: [UInt8]?

    static func yubiKey(from: [UInt8] = [], before: [UInt8]? = nil) -> Models {
        Models(maker: .yubico, from: from, before: before)
    }

    func includes(_ model: KeyModel) -> Bool {
        model.maker == maker && !model.firmware.lexicographicallyPrecedes(from)
            && before.map(model.firmware.lexicographicallyPrecedes) ?? true
    }
}
