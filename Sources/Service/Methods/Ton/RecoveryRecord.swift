import Bytes
import Desk
import Encryption
import JSON
import JSONRPC
import TonCard

/// What it takes to get a wallet back with nothing but its card and a password: JSON, in a binary age file.
struct RecoveryRecord {
    let multisigAddress: [UInt8]
    let surfPublicKey: [UInt8]
    let authenticationPassword: [UInt8]
    let commonSecret: [UInt8]

    var macKey: MACKey { get throws { try MACKey(password: authenticationPassword, commonSecret: commonSecret) } }

    func sealed(password: String) throws -> [UInt8] {
        let record: JSON = [
            "multisigAddress": .string(multisigAddress.hex), "surfPublicKey": .string(surfPublicKey.hex),
            "p1": .string(authenticationPassword.hex), "cs": .string(commonSecret.hex),
        ]
        return try Age.encrypt(record.encoded, password: password)
    }
}

extension RecoveryRecord {
    init(sealed: [UInt8], password: String) throws {
        let notARecord = RPCError(
            .corrupt, "The card's recovery data is not a recovery record. ton.getRecoveryData returns it as it is.")
        guard sealed.starts(with: "age-".utf8) else { throw notARecord }
        let plaintext = try Age.decrypt(AgeFile(sealed), password: password)
        let record = try? JSON(parsing: plaintext[...])
        func member(_ name: String, size: Int) throws -> [UInt8] {
            guard let bytes = record?[name]?.string.flatMap(Hex.decode), bytes.count == size else { throw notARecord }
            return bytes
        }
        self.init(
            multisigAddress: try member("multisigAddress", size: 32),
            surfPublicKey: try member("surfPublicKey", size: 32),
            authenticationPassword: try member("p1", size: 128), commonSecret: try member("cs", size: 32))
    }
}
