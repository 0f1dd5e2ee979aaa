import Posix
import Worker

/// `cardpipe doctor`.
struct DoctorCommand: NamedCommand {
    static let name = "doctor"
    static let help = """
        Usage: cardpipe doctor [OPTIONS]

        Checks the libraries, pcscd, each reader and its card, the TPM, the keyring, pinentry and the home, and
        gives a remedy for what fails. It names each key that lies in clear.
        It changes nothing, spends no try, and exits with 1 after any "fail".
        """

    private let configuration: Configuration

    init(_ invocation: Invocation, _ configuration: Configuration) throws {
        try Self.refuseOperands(of: invocation)
        self.configuration = configuration
    }

    func run() throws -> Int32 {
        let findings = Diagnosis(configuration).findings()
        for finding in findings {
            let level = (finding.level.rawValue + "  ").prefix(4)
            try writeLine("\(level)  \(finding.subject): \(finding.text)".printable)
        }
        return findings.contains { $0.level == .fail } ? 1 : 0
    }
}
