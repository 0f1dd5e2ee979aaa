/// The readers of ACS whose own commands cardpipe knows. Nothing but a reader's name tells its model.
package enum ACSModel: Sendable {
    case acr122, acr1252, acr1552, acr1281

    package init?(readerName: String) {
        let words = readerName.split(separator: " ")
        func isNamed(_ prefixes: String...) -> Bool { words.contains { prefixes.contains(where: $0.hasPrefix) } }

        // The ACR1222L begins alike, and has other commands.
        if isNamed("ACR122U", "ACR122T") || words.contains("ACR122") {
            self = .acr122
        } else if isNamed("ACR1252") {
            self = .acr1252
        } else if isNamed("ACR1552") {
            self = .acr1552
        } else if isNamed("ACR1281") {
            self = .acr1281
        } else {
            return nil
        }
    }
}
