// swift-tools-version: 6.0
import PackageDescription

/// A library target. Any of them may import `Bytes` and `Posix`.
func library(_ name: String, _ dependencies: [Target.Dependency] = []) -> Target {
    .target(name: name, dependencies: ["Bytes", "Posix"] + dependencies)
}

let package = Package(
    name: "cardpipe",
    targets: [
        .systemLibrary(name: "CLinux"),
        .systemLibrary(name: "CPCSC", pkgConfig: "libpcsclite", providers: [.apt(["libpcsclite-dev"])]),
        .systemLibrary(name: "COpenSSL", pkgConfig: "libcrypto", providers: [.apt(["libssl-dev"])]),
        .target(name: "Bytes"),
        .target(name: "Posix", dependencies: ["CLinux"]),
        library("Crypto", ["COpenSSL"]),
        library("SmartCard"),
        library("PCSC", ["SmartCard", "CPCSC"]),
        library("TonCard", ["SmartCard", "Crypto"]),
        library("Vault", ["Crypto"]),
        library("JSONRPC"),
        library("Passport", ["SmartCard", "Crypto"]),
        library("Simulator", ["SmartCard", "Crypto", "Passport"]),
        library("Worker", ["Crypto", "SmartCard", "PCSC", "TonCard", "Passport", "Vault", "Simulator", "JSONRPC"]),
        .executableTarget(
            name: "cardpipe", dependencies: ["CLinux", "Posix", "JSONRPC", "Worker"],
            linkerSettings: [.unsafeFlags(["-Xlinker", "--wrap=free"])]),
        .testTarget(name: "Unit", dependencies: ["Worker"]),
    ]
)

// libFuzzer brings its own `main`, so this links only under Tests/Fuzz/run.
if Context.environment["CARDPIPE_FUZZ"] != nil {
    package.targets.append(
        .executableTarget(
            name: "Fuzz", dependencies: ["JSONRPC", "Simulator", "TonCard", "Vault"], path: "Tests/Fuzz",
            exclude: ["dictionary", "not-leaks", "run"]
        ))
}
