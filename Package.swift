// swift-tools-version: 6.0
import PackageDescription

/// A library target. Any of them may import `Bytes` and `Posix`.
func library(_ name: String, _ dependencies: [Target.Dependency] = [], _ sources: [String], exclude: [String] = [])
    -> Target
{
    .target(
        name: name, dependencies: ["Bytes", "Posix"] + dependencies, path: "Sources", exclude: exclude, sources: sources
    )
}

// Files that stand where they are going, and still belong to `Worker`.
let ofWorker = [
    "Support/Store/Home.swift", "Support/Store/StoredFormat.swift", "Applications/Vault/Keys/DeviceKeys.swift",
    "Applications/Vault/Keys/KeyShelf.swift", "Applications/Vault/Keys/StoredKey.swift",
    "Applications/TonCard/Guards/CardRecord+Stored.swift",
]

let package = Package(
    name: "cardpipe",
    targets: [
        .systemLibrary(name: "CLinux", path: "Sources/Support/CLinux"),
        .systemLibrary(name: "CPCSC", path: "Sources/Support/CPCSC", pkgConfig: "libpcsclite"),
        .systemLibrary(name: "COpenSSL", path: "Sources/Support/COpenSSL", pkgConfig: "libcrypto"),
        .target(name: "Bytes", path: "Sources/Support/Bytes"),
        .target(name: "Posix", dependencies: ["CLinux"], path: "Sources/Support/Posix"),
        library("Crypto", ["COpenSSL"], ["Support/Crypto"]),
        library("SmartCard", [], ["Cards/SmartCard"]),
        library("PCSC", ["SmartCard", "CPCSC"], ["Cards/PCSC"]),
        library("TonCard", ["SmartCard", "Crypto"], ["Applications/TonCard"], exclude: ofWorker),
        library("Vault", ["Crypto"], ["Applications/Vault", "Support/Store", "Support/Pinentry"], exclude: ofWorker),
        library("JSONRPC", [], ["Service/JSONRPC", "Support/JSON"]),
        library("Passport", ["SmartCard", "Crypto"], ["Applications/Passport"]),
        library("Simulator", ["SmartCard", "Crypto", "Passport"], ["Simulator"]),
        library(
            "Worker", ["Crypto", "SmartCard", "PCSC", "TonCard", "Passport", "Vault", "Simulator", "JSONRPC"],
            ["Service/Worker", "Service/Methods", "Service/Desk"] + ofWorker),
        .executableTarget(
            name: "cardpipe", dependencies: ["CLinux", "Posix", "JSONRPC", "Worker"], path: "Sources/Service/cardpipe",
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
