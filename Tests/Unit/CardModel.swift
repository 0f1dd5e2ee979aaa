import Bytes
import JSON
import JSONRPC
import LibCrypto

@testable import Simulator

/// What a user can have on a card, as plainly as it can be put.
struct Contents: Equatable {
    var isActive = false
    var pin = "5555"
    var keys: [[UInt8]] = []
    var recoveryData: [UInt8]?
}

/// A virtual card, with what the model believes it holds.
final class ModelledCard {
    let activationData: ActivationData
    let chip: TonChip
    let name: String
    var expected: Contents

    init(isActive: Bool, hasSeed: Bool, on reader: VirtualReaders, chance: inout Seeded) throws {
        let password = chance.bytes(128...128)
        activationData = ActivationData(
            serialNumber: try ActivationData.serialNumber(of: password), password: password,
            commonSecret: chance.bytes(32...32), initialVector: chance.bytes(16...16))
        chip = try TonFactory.chip(
            isActive ? .active : .new, activationData: activationData, hasSeed: hasSeed, entropy: password)
        name = try reader.add(VirtualCard(chip))
        expected = Contents(isActive: isActive)
    }

    var serial: JSON { .string(activationData.serialNumber) }

    /// Whether the power failed inside its activation.
    var isTorn: Bool { actual.isActive && chip.wallet.macKey.allSatisfy { $0 == 0 } }

    /// Read from the chip's memory, as it will be once a delete in progress has finished.
    var actual: Contents {
        var store = chip.wallet.keys
        if chip.wallet.state == .deleting, store.count > 0 {
            while (try? store.moveBytes()) == false {}
            while !store.moveSlots() {}
        }
        return Contents(
            isActive: [.working, .deleting].contains(chip.wallet.state),
            pin: String(decoding: chip.coinManager.pin, as: UTF8.self),
            keys: store.slots.prefix(store.count).map { (try? store.bytes(at: $0.offset, count: $0.length)) ?? [] },
            recoveryData: chip.wallet.recovery.sealedData)
    }

    func id(of key: [UInt8]) throws -> JSON {
        let macKey = try Hash.sha256.hmac(activationData.commonSecret, key: Hash.sha256.digest(activationData.password))
        return .string(try Hash.sha256.hmac(key, key: macKey).hex)
    }
}

/// A call, and what the model says about it.
struct Action {
    let method: String
    var params: JSONObject
    /// The card's contents if the call succeeds; nil if it must fail.
    var after: Contents?
    /// The `message` of its result, where the model knows it.
    var message: JSON?
    /// What else an interrupted call may leave.
    var midway: [Contents] = []
    var mayChangeSeed = false
}

/// What a host gets wrong nearly every time. Only such a habit takes a card to the edge.
enum Habit: CaseIterable {
    case none
    case wrongPINs
    case wrongKeys
}

extension ModelledCard {
    /// A call that a careless or confused host might make next, with right or wrong values.
    func randomAction(from now: Contents, habit: Habit, _ chance: inout Seeded) throws -> Action {
        let guesses = habit == .wrongPINs ? !chance.oneIn(30) : chance.oneIn(3)
        let pin = guesses ? chance.pick(["1111", "2222", "5555"] + (0...8).map { "000\($0)" }) : now.pin
        let newPIN = chance.pick(["1111", "2222", "5555"])
        let mistypes = habit == .wrongKeys && now.isActive ? !chance.oneIn(30) : chance.oneIn(3)
        let secret = mistypes ? chance.bytes(32...32) : activationData.commonSecret
        let password = chance.oneIn(4) ? chance.bytes(128...128) : activationData.password
        let index = now.keys.isEmpty || chance.oneIn(8) ? nil : chance.number(0...now.keys.count - 1)
        let oldKey = index.map { now.keys[$0] } ?? chance.bytes(9...9)
        func action(
            _ name: String, _ params: JSONObject, if isValid: Bool, _ change: (inout Contents) -> Void = { _ in }
        ) -> Action {
            var after = now
            if isValid { change(&after) }
            return Action(method: "ton.\(name)", params: params, after: isValid ? after : nil)
        }

        var call: Action
        switch !now.isActive && chance.oneIn(4) ? 0 : chance.number(0...19) {
        case 0, 1:
            let fits = !now.isActive && secret == activationData.commonSecret && password == activationData.password
            let params: JSONObject = [
                "newPin": .string(newPIN), "authenticationPassword": .string(password.hex),
                "commonSecret": .string(secret.hex), "initialVector": .string(activationData.initialVector.hex),
            ]
            call = action("turnOnWallet", params, if: fits) {
                $0.isActive = true
                $0.pin = newPIN
            }
            call.mayChangeSeed = fits
            if fits || !chip.coinManager.hasSeed { call.midway = [now.with(pin: "5555")] }
            if fits { call.midway.append(now.with(pin: newPIN)) }
        case 2, 3, 4:
            let params: JSONObject = [
                "authenticationPassword": .string(activationData.password.hex), "commonSecret": .string(secret.hex),
            ]
            call = action("createKeyForHmac", params, if: true)
        case 5 where chance.oneIn(3):
            call = action("deleteKeyForHmac", [:], if: true)
        case 5, 6, 7:
            call = action(
                "verifyPinAndSign", ["data": "A4", "hdIndex": 1, "pin": .string(pin)],
                if: now.isActive && pin == now.pin)
        case 8:
            call = action("changePin", ["oldPin": .string(pin), "newPin": .string(newPIN)], if: pin == now.pin) {
                $0.pin = newPIN
            }
        case 9 where chance.oneIn(4):
            call = action("resetWallet", [:], if: true) { $0.pin = "5555" }
            call.mayChangeSeed = true
        case 9:
            call = action("generateSeed", ["pin": .string(pin)], if: pin == now.pin)
        case 10, 11, 12:
            let key = chance.oneIn(8) ? oldKey : chance.bytes(8...500)
            call = action(
                "addKeyIntoKeyChain", ["newKey": .string(key.hex)], if: now.isActive && !now.keys.contains(key)
            ) {
                $0.keys.append(key)
            }
            call.message = try id(of: key)
        case 13, 14:
            call = action("deleteKeyFromKeyChain", ["keyHmac": try id(of: oldKey)], if: index != nil) {
                $0.keys.removeAll { $0 == oldKey }
            }
            call.message = "\(now.keys.count - 1)"
        case 15:
            let key = chance.bytes(oldKey.count...oldKey.count)
            call = action(
                "changeKeyInKeyChain", ["newKey": .string(key.hex), "oldKeyHmac": try id(of: oldKey)], if: index != nil
            ) {
                $0.keys = $0.keys.map { $0 == oldKey ? key : $0 }
            }
            call.message = try id(of: key)
        case 16:
            call = action("getKeyFromKeyChain", ["keyHmac": try id(of: oldKey)], if: index != nil)
            call.message = .string(oldKey.hex)
        case 17:
            let data = chance.bytes(1...600)
            call = action(
                "addRecoveryData", ["recoveryData": .string(data.hex)], if: now.isActive && now.recoveryData == nil
            ) {
                $0.recoveryData = data
            }
        case 18 where chance.oneIn(2):
            call = action("resetRecoveryData", [:], if: now.isActive) { $0.recoveryData = nil }
        case 18 where chance.oneIn(4):
            call = action("resetKeyChain", [:], if: now.isActive) { $0.keys = [] }
        default:
            call = action("getRecoveryData", [:], if: now.recoveryData != nil)
            call.message = now.recoveryData.map { .string($0.hex) }
        }
        call.params["serialNumber"] = serial
        return call
    }
}

extension Contents {
    fileprivate func with(pin: String) -> Contents {
        var copy = self
        copy.pin = pin
        return copy
    }
}
