import JSON
import OpenSSH
import Store

/// A key that the agent offers. One that is on a card is kept in `ssh-agent/` of the home.
struct OfferedKey: Hashable, Sendable {
    let name: String
    let serialNumber: String?
    let sshKey: SSHKey

    /// From an entry of `key.list`. Nil unless SSH can use it.
    init?(entry: JSON) {
        guard let name = entry["key"]?.string,
            let sshKey = try? SSHKeyLine.all(in: entry["openssh"]?.string ?? "").first?.key
        else {
            return nil
        }
        self.name = name
        self.sshKey = sshKey
        serialNumber = entry["serialNumber"]?.string
    }

    var isOnCard: Bool { !name.hasPrefix("vault:") }
    var holdsMoney: Bool { name.hasPrefix("ton:") }

    func maySign(_ purpose: SigningPurpose) -> Bool {
        switch purpose {
        case .login, .sshsig: true
        case .certificate, .pam: !holdsMoney
        }
    }

    /// What `key.*` finds it by.
    var params: JSONObject { ["key": .string(name), "serialNumber": serialNumber.map(JSON.string)] }

    /// A new key in a card's slot takes the old one's file.
    var fileName: String {
        (name.split(separator: ":").map(String.init) + [serialNumber].compactMap { $0 }).joined(separator: "-")
    }
}

extension OfferedKey: Storable {
    static let format = StoredFormat("cardpipe-ssh-key", version: 1)

    init?(content: JSON, name: String) { self.init(entry: content) }

    func content(name: String) -> JSONObject { params.merging(["openssh": .string(sshKey.line(comment: self.name))]) }
}
