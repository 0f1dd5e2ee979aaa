import Glibc
import Posix

/// How to reach the TPM: by `TPM2OPENSSL_TCTI`, or else through the kernel's resource manager. Nothing else is tried.
package struct TPMAddress: Sendable {
    private static let variable = "TPM2OPENSSL_TCTI"
    static let device = "/dev/tpmrm0"

    /// Whether the user has named it.
    package let isExplicit: Bool
    let tcti: String

    /// The provider reads only the environment, so this changes it. Call it before any other thread starts.
    package static func fromEnvironment() -> TPMAddress {
        let given = Process.environment(variable)
        let address = TPMAddress(isExplicit: given != nil, tcti: given ?? "device:\(device)")
        if given == nil { setenv(variable, address.tcti, 1) }
        setenv("TSS2_LOG", "all+none", 0)
        return address
    }
}
