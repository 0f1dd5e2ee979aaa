// Signs on any PC/SC reader, with the card of `cardpipe virtual-card ton`. A real card has activation data of its own.
import PCSC
import Simulator
import SmartCard
import TonCard

let data = ActivationData.sample
let keys = MemoryKeyStore()
guard let serialNumber = SerialNumber(data.serialNumber) else { fatalError("a serial number has 24 digits") }
try keys.add(MACKey(password: data.password, commonSecret: data.commonSecret), for: serialNumber)

@Sendable func prompt(_ reason: TapReason) { print("Tap your card (\(reason)).") }

let signature = try await withCard(onPrompt: prompt) { connection in
    try TonCard(on: connection, keys: keys, expecting: serialNumber).sign([0xA4, 0x56], index: 65, pin: .factory)
}
print(signature.map { String(Int($0) + 256, radix: 16, uppercase: true).dropFirst() }.joined())
