import Desk
import Passport
import Simulator
import SmartCard

/// ICAO 9303 passports and ID cards.
struct PassportApplication: Application {
    static let name = "passport"
    static let probe: (@Sendable (CardConnection) throws -> Bool)? = { try Passport.isPresent(on: $0) }

    static var samples: [SampleCard] {
        [SampleCard("passport", like: ["kind": "passport"]) { try PassportFactory.sample().card }]
    }

    static var virtualKind: VirtualKind? { PassportCreation.kind }

    private let trustsSample: Bool

    init(_ environment: Environment) { trustsSample = environment.sample == "passport" }

    var operations: [Operation] {
        let trust = TrustLoader { trustsSample ? [try PassportFactory.sampleCSCA.get().text] : [] }
        return PassportMethods(trust: trust).operations
    }
}
