import Bytes
import JSON
import LibCrypto
import Passport

extension PassportChip: PersistentChip {
    package static let kind = "passport"

    private static let allFiles = [.capabilities] + LDSFile.allCases

    /// Of its options only those that it behaves by. The rest have gone into its files.
    func describe(files: LDSFiles) -> JSONObject {
        let can = secrets.passwords.compactMap { if case .can(let digits) = $0 { digits } else { nil } }.first
        let contents = Self.allFiles.map { ($0.name, files[$0].map(JSON.init(bytes:))) }
        return [
            "access": .string(options.access.rawValue), "mapping": .string(options.mapping.rawValue),
            "cipher": .string(options.sessionCipher.rawValue), "group": .string(options.group.rawValue),
            "chipAuthentication": .bool(options.hasChipAuthentication),
            "extendedLength": options.extendedLength.map { JSON($0) },
            "quirks": JSON(options.quirks.map(\.rawValue).sorted()), "can": can.map(JSON.init(bytes:)),
            "chipKey": JSON(bytes: secrets.chipKey.bytes()),
            "activeKey": (try? secrets.activeKey?.der).map(JSON.init(bytes:)),
            "files": .object(JSONObject(present: contents)),
        ]
    }

    package convenience init(memory: JSON) throws {
        var options = PassportOptions()
        options.access = try memory.member("access").choice()
        options.mapping = try memory.member("mapping").choice()
        options.cipher = try memory.member("cipher").choice() as Cipher
        options.group = try memory.member("group").choice()
        options.hasChipAuthentication = try memory.flag("chipAuthentication")
        options.extendedLength = try memory["extendedLength"].map { _ in
            try memory.integer("extendedLength", in: 512...65_535)
        }
        options.quirks = Set(try memory.list("quirks").map { try $0.choice() })

        let contents = try memory.member("files")
        var files: LDSFiles = [:]
        for file in Self.allFiles where contents[file.name] != nil {
            files[file] = try contents.bytes(file.name, count: 0...2 * LDSFile.sizeLimit)
        }
        let secrets = Secrets(
            passwords: [try MRZ(dg1: files[.dataGroup(1)] ?? []).password, .can(try memory.bytes("can", count: 6))],
            chipKey: try BigNumber(memory.bytes("chipKey", count: 1...512)),
            activeKey: try memory["activeKey"].map { _ in
                try PrivateKey(der: memory.bytes("activeKey", count: 1...8192))
            }
        )
        self.init(options, files: files, secrets: secrets)
    }
}
