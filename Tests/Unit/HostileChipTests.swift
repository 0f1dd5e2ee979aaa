import Bytes
import Simulator
import SmartCard
import Testing

@testable import Passport

/// Chips that break the protocols, each in one place.
@Suite struct HostileChipTests {
    private enum Instruction {
        static let setEnvironment: UInt8 = 0x22
        static let externalAuthenticate: UInt8 = 0x82
        static let challenge: UInt8 = 0x84
        static let generalAuthenticate: UInt8 = 0x86
        static let internalAuthenticate: UInt8 = 0x88
        static let select: UInt8 = 0xA4
        static let read: UInt8 = 0xB0
        static let readFar: UInt8 = 0xB1
    }

    @Test func anUntouchedChipIsGenuine() throws { #expect(try MeddledPassport { _ in }.read() == "genuine") }

    @Test(arguments: [Instruction.challenge, Instruction.externalAuthenticate])
    func aShortAnswerInBAC(instruction: UInt8) throws {
        let passport = try MeddledPassport {
            $0.access = .bac
        } meddle: {
            if $0.command.ins == instruction { $0.answer.data.removeLast() }
        }
        #expect(try passport.read() == "badResponse")
    }

    @Test func ourOwnCryptogramEchoedInBAC() throws {
        let passport = try MeddledPassport {
            $0.access = .bac
        } meddle: {
            if $0.command.ins == Instruction.externalAuthenticate { $0.answer.data = $0.command.data }
        }
        #expect(try passport.read() == "badResponse")
    }

    /// By the CAN, which leaves no BAC to fall back to. Nil echoes the reader's own value.
    @Test(
        arguments: [
            (0, 0x80, Array(repeating: 1, count: 80)), (1, 0x99, [1]), (1, 0x82, [4] + Array(repeating: 1, count: 64)),
            (2, 0x84, nil), (3, 0x86, nil),
        ] as [(Int, Int, [UInt8]?)])
    func aFalseRoundOfPACE(round: Int, tag: Int, value: [UInt8]?) throws {
        let passport = try MeddledPassport {
            guard $0.command.ins == Instruction.generalAuthenticate, $0.round == round else { return }
            let echo = try? TLV(parsing: $0.command.data).children.first?.value
            $0.answer.data = TLV(0x7C, containing: [TLV(tag, value ?? echo ?? [])]).encoded
        }
        #expect(try passport.read(byCAN: true) == "badResponse")
        #expect(passport.commands.count { $0.ins == Instruction.generalAuthenticate } == round + 1)
    }

    @Test func aChipThatHasNoCAN() throws {
        let passport = try MeddledPassport {
            if $0.command.ins == Instruction.setEnvironment { $0.answer.status = 0x6A88 }
        }
        #expect(try passport.read(byCAN: true) == "wrongSecret")
    }

    @Test func aCardThatHasPACEAndNoPassportApplication() throws {
        let passport = try MeddledPassport {
            if $0.command.ins == Instruction.select, $0.command.p1 == 0x04 { $0.answer.status = .fileNotFound }
        }
        #expect(try passport.read() == "wrongCard")
    }

    @Test(arguments: [true, false])
    func aGoodMACOverNoStatusOrNoPadding(hasStatus: Bool) throws {
        let passport = try MeddledPassport {
            $0.access = .bac
        } meddle: {
            guard $0.command.ins == Instruction.read else { return }
            $0.forge = { keys in
                hasStatus ? [TLV(0x87, try [1] + keys.encryption.encrypt(Array(1...8))), TLV(0x99, [0x90, 0])] : []
            }
        }
        #expect(try passport.read() == "badResponse")
    }

    @Test func theVirtualChipInTurnRefusesAnLeOfThreeBytes() throws {
        var chip = try SecureMessaging(.aes128, secret: [1])
        var reader = chip
        reader.advance()
        let header: [UInt8] = [0x0C, 0xB0, 0, 0]
        let le = TLV(0x97, [1, 0, 0]).encoded
        let mac = try reader.mac(reader.cipher.pad(reader.counter + reader.cipher.pad(header) + le))
        let command = APDU(cla: 0x0C, ins: 0xB0, data: le + TLV(0x8E, mac).encoded)
        #expect(throws: MalformedBytes.self) { try chip.unprotect(command) }
    }

    @Test func moreBytesThanWereAskedFor() throws {
        let passport = try MeddledPassport {
            if $0.isProtected, $0.command.ins == Instruction.read { $0.answer.data.append(0) }
        }
        #expect(try passport.read() == "badResponse")
    }

    @Test func bytesPast32KBWithoutTheirWrapping() throws {
        let passport = try MeddledPassport {
            $0.portraitGroupSize = 40_000
            $0.extendedLength = 4096
        } meddle: {
            if $0.command.ins == Instruction.readFar { $0.answer.data[0] = 0x54 }
        }
        #expect(try passport.read() == "badResponse")
    }

    @Test func noSOD() throws {
        let passport = try MeddledPassport {
            if $0.command.p1 == 0x9D || $0.command.data == [0x01, 0x1D] {
                $0.answer = ResponseAPDU(status: .fileNotFound)
            }
        }
        #expect(try passport.read() == "corrupt")
    }

    @Test func shortIDsRefusedAsIfTheLengthWereWrong() throws {
        let passport = try MeddledPassport {
            if $0.command.ins == Instruction.read, $0.command.p1 >= 0x80 {
                $0.answer = ResponseAPDU(status: .wrongLength)
            }
        }
        #expect(try passport.read() == "genuine")
    }

    @Test(arguments: [(0xE0, 4063), (0xA0, 223)] as [(UInt8, Int)])
    func extendedLengthAnnouncedWithoutASize(capabilities: UInt8, piece: Int) throws {
        let passport = try MeddledPassport {
            $0.extendedLength = 4096
        } meddle: {
            if $0.answer.data.first == 0x47, !$0.isProtected {
                $0.answer.data = TLV(0x47, [0x94, 0x01, capabilities]).encoded
            }
        }
        #expect(try passport.read() == "genuine")
        #expect(passport.commands.first { $0.p1 == 0x9D }?.le == piece)
    }

    @Test(arguments: [(1, "genuine"), (2, "failed")])
    func chipAuthenticationThatGoesWrong(times: Int, verdict: String) throws {
        var faults = times
        let passport = try MeddledPassport {
            $0.activeKey = .none
        } meddle: {
            guard $0.isProtected, $0.command.ins == Instruction.generalAuthenticate, faults > 0 else { return }
            faults -= 1
            $0.answer.data = [0x7C]
        }
        #expect(try passport.read() == verdict)
    }

    @Test(arguments: [(1, "genuine"), (2, "failed")], [PassportOptions.ActiveKey.ecdsa, .rsa])
    func activeAuthenticationThatGoesWrong(expected: (times: Int, verdict: String), key: PassportOptions.ActiveKey)
        throws
    {
        let passport = try MeddledPassport {
            $0.hasChipAuthentication = false
            $0.activeKey = key
        } meddle: {
            if $0.command.ins == Instruction.internalAuthenticate, $0.round < expected.times {
                $0.answer.data += [1, 1]
            }
        }
        #expect(try passport.read() == expected.verdict)
    }

    /// A reader that cannot carry a long answer reports a removal, so the same question would never get through.
    @Test func aLongSignatureIsAskedForWithAShortLeAfterARemoval() throws {
        func passport() throws -> MeddledPassport {
            try MeddledPassport {
                $0.quirks = [.longSignature]
            } meddle: { _ in
            }
        }
        let undisturbed = try passport()
        let lifted = try passport()
        #expect(try undisturbed.read() == "genuine" && undisturbed.commands.last?.le == 65_536)
        #expect(try lifted.read(liftedAfter: undisturbed.commands.count - 1) == "genuine")
        #expect(lifted.commands.filter { $0.ins == Instruction.internalAuthenticate }.map(\.le) == [256, 65_536])
    }
}
