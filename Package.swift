// swift-tools-version: 6.0
import PackageDescription

/// Set by `.ci/build`, which builds the worker alone. SwiftPM lets nobody depend on a library that sets compiler flags.
let isWorkerBuild = Context.environment["CARDPIPE_WORKER_BUILD"] != nil
let forSize: [SwiftSetting] = isWorkerBuild ? [.unsafeFlags(["-Osize"], .when(configuration: .release))] : []

/// The target in `Sources/FOLDER`, named after that folder. Any target may import `Bytes` and `Posix`.
///
/// Only what every message passes through is compiled for speed. The rest waits for cards, and its size costs memory.
func library(_ folder: String, _ dependencies: [Target.Dependency] = [], isHot: Bool = false) -> Target {
    .target(
        name: String(folder.split(separator: "/").last ?? ""), dependencies: ["Bytes", "Posix"] + dependencies,
        path: "Sources/\(folder)", swiftSettings: isHot ? [] : forSize)
}

let applications: [Target] = [
    library("Applications/TonCard", ["SmartCard", "LibCrypto"]),
    library("Applications/Passport", ["SmartCard", "LibCrypto", "Trust"]),
    library("Applications/Vault", ["Encryption", "LibCrypto", "JSON", "Keyring", "Store"]),
    library("Applications/NFCTag", ["SmartCard"]),
    library("Applications/PIV", ["SmartCard", "KeyModels", "LibCrypto", "Zlib"]),
    library("Applications/OpenPGP", ["SmartCard", "KeyModels", "LibCrypto"]),
    library("Applications/OATH", ["SmartCard", "KeyModels", "LibCrypto"]),
]

let package = Package(
    name: "cardpipe",
    products: [.executable(name: "cardpipe", targets: ["cardpipe"])]
        + ["SmartCard", "PCSC", "TonCard", "Passport", "Simulator"].map { .library(name: $0, targets: [$0]) },
    targets: applications + [
        .executableTarget(
            name: "cardpipe", dependencies: ["Worker", "JSONRPC", "OpenSSH", "Encryption"],
            path: "Sources/Service/cardpipe",
            swiftSettings: forSize,
            linkerSettings: [.unsafeFlags(["-Xlinker", "--wrap=free"])]),
        library("Service/Worker", ["Methods", "Desk", "PCSCLite"]),
        library("Service/Methods", ["Desk", "Simulator", "OpenSSH"] + applications.map { .target(name: $0.name) }),
        library(
            "Service/Desk", ["SmartCard", "JSONRPC", "Encryption", "LibCrypto", "Keyring", "Pinentry", "Store"],
            isHot: true),
        library("Service/JSONRPC", ["JSON"], isHot: true),

        library("Simulator", ["SmartCard", "KeyModels", "LibCrypto", "JSON", "Store", "Passport"]),

        library("Cards/SmartCard"),
        library("Cards/KeyModels"),
        library("Cards/PCSCLite", ["SmartCard", "CPCSC"]),
        // A target of its own, so that the worker does not link the runtime of `async`.
        library("Cards/PCSC", ["SmartCard", "PCSCLite"]),

        library("Support/LibCrypto", ["COpenSSL"]),
        library("Support/Encryption", ["LibCrypto"]),
        library("Support/Trust", ["LibCrypto"]),
        library("Support/JSON", isHot: true),
        library("Support/OpenSSH", ["LibCrypto"]),
        library("Support/Keyring", ["CSecret", "LibCrypto"]),
        library("Support/Pinentry"),
        library("Support/Zlib", ["CZlib"]),
        library("Support/Store", ["LibCrypto", "JSON"]),
        .target(name: "Bytes", path: "Sources/Support/Bytes"),
        .target(name: "Posix", dependencies: ["CLinux"], path: "Sources/Support/Posix"),
        .target(name: "CLinux", path: "Sources/Support/CLinux"),
        // The worker loads libcrypto beside its start-up. Any other program links it, and so cannot start without it.
        .systemLibrary(
            name: "COpenSSL", path: "Sources/Support/COpenSSL", pkgConfig: isWorkerBuild ? nil : "libcrypto"),
        // Not through pkg-config, which would also link libpcsclite. That is loaded only once a reader is needed.
        .target(name: "CPCSC", path: "Sources/Support/CPCSC"),
        .systemLibrary(name: "CSecret", path: "Sources/Support/CSecret"),
        .systemLibrary(name: "CZlib", path: "Sources/Support/CZlib"),

        .testTarget(name: "Unit", dependencies: ["Worker"]),
        .testTarget(name: "Library", dependencies: ["SmartCard", "TonCard", "Passport", "Simulator"]),
    ]
)

// It needs libFuzzer, so it links only under Tests/Fuzz/run.
if Context.environment["CARDPIPE_FUZZ"] != nil {
    package.targets.append(
        .executableTarget(
            name: "Fuzz",
            dependencies: ["JSONRPC", "Simulator", "OpenSSH"] + applications.map { .target(name: $0.name) },
            path: "Tests/Fuzz",
            exclude: ["dictionary", "not-leaks", "run"]
        ))
}
