import Keyring

extension Finding {
    /// A failure for each key whose wrapping key the keyring has lost. One that is locked or away has a line of its own.
    static func ofLostWrappingKeys(
        _ keys: [(subject: String, wrappingKeyID: String)], in keyring: Keyring, remedy: String
    ) -> [Finding] {
        var findings: [Finding] = []
        for (subject, id) in keys {
            do {
                _ = try keyring.key(withID: id, mayPrompt: false) {}
            } catch let error as KeyringError where error == .keyMissing || error == .keyChanged {
                findings.append(Finding(.fail, subject, "\(error.message) \(remedy)"))
            } catch {
                break
            }
        }
        return findings
    }
}
