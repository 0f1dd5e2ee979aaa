// swift-tools-version: 6.0
import PackageDescription

let package = Package(
    name: "sign",
    // Outside this repository: .package(url: "URL OF THE REPOSITORY", from: "0.3.0")
    dependencies: [.package(name: "cardpipe", path: "../..")],
    targets: [
        .executableTarget(name: "sign", dependencies: products("SmartCard", "PCSC", "TonCard", "Simulator")),
        .testTarget(name: "WithoutAReader", dependencies: products("SmartCard", "TonCard", "Passport", "Simulator")),
    ]
)

func products(_ names: String...) -> [Target.Dependency] { names.map { .product(name: $0, package: "cardpipe") } }
