import OpenSSH
import Posix

/// The files of `--certificate`. They are read at each listing, since certificates are often renewed daily.
struct CertificateFiles: Sendable {
    private let paths: [Path]

    /// Throws for a file that is of no use now.
    init(_ paths: [Path]) throws(UsageError) {
        self.paths = paths
        for path in paths { _ = try Self.read(path) }
    }

    var current: [SSHCertificate] {
        paths.flatMap { path -> [SSHCertificate] in
            do throws(UsageError) { return try Self.read(path) } catch {
                Log.write(error.message)
                return []
            }
        }
    }

    private static func read(_ path: Path) throws(UsageError) -> [SSHCertificate] {
        let bytes: [UInt8]
        do { bytes = try readFile(path, limit: SSHCertificate.maxFileBytes) } catch {
            throw UsageError("Cannot read the certificate \(path.description.quoted): \(error).")
        }
        guard let certificates = try? SSHCertificate.all(inFile: bytes), !certificates.isEmpty else {
            throw UsageError(
                "\(path.description.quoted) is not an OpenSSH certificate in UTF-8, such as a file NAME-cert.pub, "
                    + "or is damaged.")
        }
        return certificates
    }
}
