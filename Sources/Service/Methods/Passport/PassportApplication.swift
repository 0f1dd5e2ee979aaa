import Passport
import Simulator

extension CardApplication {
    static func passport(_ configuration: Configuration) -> CardApplication {
        CardApplication("passport", isPresent: Passport.isPresent) {
            let trust = TrustLoader {
                configuration.simulation == .passport ? [try PassportFactory.sampleCSCA.get().text] : []
            }
            return PassportMethods(trust: trust).operations
        }
    }
}
