import Posix
import Worker

/// `cardpipe doctor`.
struct DoctorCommand: NamedCommand {
    static let name = "doctor"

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
