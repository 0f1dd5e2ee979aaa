import Posix
import SmartCard
import Testing

@testable import Desk

/// The desk's decisions, one rule a test. A message reads "ID WHAT".
@Suite struct ScheduleTests {
    private let desk = FakeDesk(readers: "X")
    private let slow = HostQueue("slow")
    private let foreign = Runner.TurnEnd.passedOver(WrongCard.foreign(expected: "A", status: .fileNotFound))

    /// A desk on whose reader request 1 is running.
    private func startFirstRequest() {
        desk.tap("X")
        desk.request()
        desk.opened("X")
        #expect(desk.happenings() == ["open X", "run 1 on X"])
    }

    @Test func aWaitEndsAtItsDeadlineAndNoSooner() {
        desk.request(seconds: 10)
        #expect(desk.happenings() == ["1 noCard"] && desk.alarm == desk.now + .seconds(10))
        desk.pass(seconds: 9.999)
        #expect(desk.happenings() == [])
        desk.pass(seconds: 0.002)
        #expect(desk.happenings() == ["1 timeout notDone"] && desk.alarm == nil)
    }

    @Test func noClockRunsBehindTheWorkersOwnWork() {
        startFirstRequest()
        desk.request(seconds: 1)
        desk.pass(seconds: 20)
        desk.ran(on: "X")
        #expect(desk.happenings() == ["open X", "1 done"])
    }

    @Test func aRemovalStartsANewWaitAndKeepsTheOrder() {
        startFirstRequest()
        desk.request(seconds: 100)
        desk.pass(seconds: 20)
        desk.lift("X")
        desk.ran(on: "X", .interrupted)
        #expect(desk.happenings() == ["1 removed", "2 noCard"])
        desk.pass(seconds: 59)
        desk.tap("X")
        desk.opened("X")
        #expect(desk.happenings() == ["open X", "run 1 on X"])
    }

    @Test func aCardThatStaysAwayIsARemovalAndNoTimeout() {
        startFirstRequest()
        desk.lift("X")
        desk.ran(on: "X", .interrupted)
        desk.pass(seconds: 60)
        #expect(desk.happenings() == ["1 removed", "1 cardRemoved notDone"])
    }

    @Test func aForeignCardIsLeftToRequestsForOtherApplications() {
        startFirstRequest()
        desk.request(.card(application: "B"))
        desk.ran(on: "X", foreign)
        desk.opened("X")
        #expect(desk.happenings() == ["open X", "run 2 on X", "1 wrongCard"])
    }

    @Test func aNamedReaderWithAForeignCardFailsAtOnce() {
        desk.tap("X")
        desk.request(on: "X")
        desk.opened("X")
        desk.ran(on: "X", foreign)
        #expect(desk.happenings().last == "1 wrongCard")
    }

    @Test func anotherProgramsTransactionRunsTheClockFromItsStart() {
        desk.tap("X")
        desk.request(seconds: 5)
        #expect(desk.alarm == desk.now + .seconds(1))
        desk.pass(seconds: 1)
        #expect(desk.happenings() == ["open X"] && desk.alarm == desk.now + .seconds(4))
        desk.pass(seconds: 4)
        #expect(desk.happenings() == ["1 cardBusy notDone"])
    }

    /// polkit can let a user list the readers and still keep the card from them.
    @Test func aCardThatCannotBeOpenedFailsAtOnce() {
        desk.tap("X")
        desk.request()
        desk.opened("X", obstacle: .service(.accessDenied))
        #expect(desk.happenings() == ["open X", "1 accessDenied notDone"])
    }

    @Test func twoNamedReadersWorkAtOnce() {
        let desk = FakeDesk(readers: "X", "Y")
        for reader in ["X", "Y"] {
            desk.tap(reader)
            desk.request(on: reader)
            desk.opened(reader)
        }
        #expect(desk.happenings() == ["open X", "run 1 on X", "open Y", "run 2 on Y"])
    }

    @Test func aHoldLapsesOnceTheReaderHasBeenIdle() {
        startFirstRequest()
        desk.ran(on: "X", hold: [.hold(idle: .seconds(5))])
        desk.pass(seconds: 4)
        desk.request()
        desk.ran(on: "X")
        desk.pass(seconds: 4)
        #expect(desk.happenings() == ["run 2 on X", "1 done", "2 done"])
        desk.pass(seconds: 1)
        #expect(desk.happenings() == ["release X", "X idle"])
    }

    @Test func aReleaseComesAfterTheRequestsBeforeIt() {
        startFirstRequest()
        desk.release()
        #expect(desk.happenings() == [])
        desk.ran(on: "X", hold: [.hold(idle: .seconds(5))])
        desk.ranTask(on: "X")
        #expect(desk.happenings() == ["task 2 on X", "1 done", "2 done"] && desk.schedule.isAtRest)
    }

    @Test func aRequestForAnyCardWaitsForTheOnePresentedLast() {
        let desk = FakeDesk(readers: "key", "nfc")
        desk.tap("key")
        desk.tap("nfc")
        desk.request(on: "nfc")
        desk.opened("nfc")
        desk.request(.card(application: nil))
        #expect(desk.happenings() == ["open nfc", "run 1 on nfc"])
        desk.ran(on: "nfc")
        #expect(desk.happenings() == ["open nfc", "1 done"])
    }

    @Test func aForeignCardIsAWrongOneOnlyIfItCameAfterTheRequest() {
        let desk = FakeDesk(readers: "key", "nfc")
        desk.tap("key")
        desk.request()
        desk.opened("key")
        desk.ran(on: "key", foreign)
        #expect(desk.happenings().last == "1 noCard")
        desk.tap("nfc")
        desk.opened("nfc")
        desk.ran(on: "nfc", foreign)
        #expect(desk.happenings().last == "1 wrongCard")
    }

    @Test func aMuteCardIsTriedOnceForEachRequest() {
        desk.tap("X", atr: ATR([]))
        for id in 1...2 {
            desk.request(seconds: 10)
            desk.opened("X", obstacle: .mute)
            desk.pass(seconds: 10)
            #expect(desk.happenings() == ["open X", "\(id) noCard", "\(id) timeout notDone"])
        }
    }

    @Test(arguments: [2, 30, 120])
    func aCommandIsGivenUpAfterItsOwnPatienceEvenUnderAHold(seconds: Int) throws {
        startFirstRequest()
        desk.ran(on: "X", hold: [.hold(idle: .seconds(5))])
        desk.request()
        var command = CardCommand("", [], effect: .persistent)
        command.timeout = .seconds(seconds)
        try desk.status(of: 2) { _ = try $0.admit(command, mayCancel: true, at: desk.now) }
        #expect(desk.happenings() == ["run 2 on X", "1 done"] && desk.alarm == desk.now + .seconds(seconds))
        desk.pass(seconds: Double(seconds))
        #expect(desk.happenings() == ["2 timeout unknown"])
    }

    @Test func aCancelGivesTheCommandInFlightAMoment() {
        startFirstRequest()
        desk.cancel(1)
        desk.pass(seconds: 0.19)
        #expect(desk.happenings() == [])
        desk.pass(seconds: 0.02)
        #expect(desk.happenings() == ["1 cancelled notDone"])
    }

    @Test func aCancelWaitsForAPairOfCommands() throws {
        startFirstRequest()
        try desk.status(of: 1) {
            _ = try $0.admit(CardCommand("", [], effect: .firstOfPair), mayCancel: true, at: desk.now)
        }
        desk.cancel(1)
        desk.pass(seconds: 5)
        desk.ran(on: "X")
        #expect(desk.happenings() == ["1 done"])
    }

    @Test(arguments: [true, false])
    func aCancelEndsHostWorkAtOnceUnlessItHasCommitted(hasCommitted: Bool) throws {
        desk.request(.host(slow), at: .host(slow))
        desk.request(.host(slow), at: .host(slow))
        if hasCommitted { try desk.status(of: 1) { try $0.commit() } }
        desk.cancel(1)
        #expect(desk.happenings() == ["run 1 on host"] + (hasCommitted ? [] : ["1 cancelled notDone"]))
        desk.ran(on: slow)
        #expect(desk.happenings() == ["run 2 on host"] + (hasCommitted ? ["1 done"] : []))
    }

    @Test func nobodyIsAskedToTapWhileTheRequestPrepares() {
        desk.request(at: .host(slow), seconds: 10)
        desk.request(seconds: 1)
        desk.pass(seconds: 30)
        #expect(desk.happenings() == ["run 1 on host"])
        desk.ran(on: slow, .goesOn(.card))
        #expect(desk.happenings() == ["1 noCard", "2 noCard"] && desk.alarm == desk.now + .seconds(1))
    }

    @Test func aRequestKeepsItsPlaceWhileItFinishesWithoutTheCard() {
        startFirstRequest()
        desk.request()
        desk.ran(on: "X", .goesOn(.host(slow)))
        #expect(desk.happenings() == ["run 1 on host"] && desk.schedule.readerThreads[0].portLevel == .none)
        desk.ran(on: slow)
        #expect(desk.happenings() == ["open X", "1 done"])
    }

    @Test func aCardRequestWaitsForEarlierQuickWorkAndForNoOther() {
        desk.tap("X")
        desk.request(.host(slow), at: .host(slow))
        desk.request(.host(.quick), at: .host(.quick))
        desk.request()
        desk.request(.host(.quick), at: .host(.quick))
        #expect(desk.happenings() == ["run 1 on host", "run 2 on host"])
        desk.ran(on: .quick)
        #expect(desk.happenings() == ["run 4 on host", "open X", "2 done"])
    }

    @Test func whenNobodyIsThereAWaitForACardEnds() {
        desk.request()
        desk.schedule.isUnattended = true
        desk.pass(seconds: 0)
        #expect(desk.happenings() == ["1 noCard", "1 cancelled notDone"])
    }
}
