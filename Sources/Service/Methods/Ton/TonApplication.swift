import JSONRPC
import Posix
import Simulator
import TonCard

extension CardApplication {
    static func ton(_ configuration: Configuration, readers: Readers) -> CardApplication {
        CardApplication("ton", isPresent: TonCard.isPresent) {
            let keyring = Keyring(store: configuration.home.map(TonRecordFiles.init) ?? MemoryRecordStore())
            if configuration.simulation == .ton { keyring.adoptSampleKey() }
            return TonMethods(keyring: keyring, readers: readers).operations
        }
    }
}

extension Keyring {
    /// A home that cannot take the key stops nothing here: the requests that need it will say what is wrong.
    fileprivate func adoptSampleKey() {
        let papers = TonCardPapers.sample
        guard let serial = SerialNumber(papers.serialNumber) else { return }
        do {
            try adopt(MACKey(password: papers.password, commonSecret: papers.commonSecret), for: serial)
        } catch {
            Log.write(RPCError(mapping: error).message)
        }
    }
}
