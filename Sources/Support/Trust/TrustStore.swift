/// The files of certificates and CRLs that a user has named as trusted.
package struct TrustStore: Sendable {
    /// A file that counts for nothing, or a part of one.
    package struct Skipped: Sendable {
        package let path: String
        package let why: String

        package init(path: String, why: String) {
            self.path = path
            self.why = why
        }
    }

    package private(set) var files: [(path: String, file: TrustFile)] = []
    package var skipped: [Skipped] = []

    package init() {}

    /// `path` names the file in messages.
    package mutating func add(_ file: TrustFile, path: String) { files.append((path, file)) }

    /// Every certificate in DER, whatever it is for.
    package var allCertificates: Set<[UInt8]> {
        Set(files.lazy.flatMap { $0.file.certificates.values.joined() }.map(\.der))
    }

    /// Every CRL in DER.
    package var allRevocationLists: [[UInt8]] { files.flatMap { $0.file.revocationLists.values.joined() } }
}
