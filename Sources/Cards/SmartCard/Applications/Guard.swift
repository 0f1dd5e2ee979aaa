/// A check that keeps a mistake from harming a card for good. Work may override one by forcing it.
public struct Guard: Hashable, Sendable {
    /// No PIN goes to a card that has one try left.
    public static let lastPinTry = Guard("lastPinTry")
    /// No key that is known to be in use is replaced.
    public static let replaceKey = Guard("replaceKey")
    /// Nothing is erased or locked on a card that the work has not named.
    public static let unnamedCard = Guard("unnamedCard")

    /// As the worker's `force` spells it.
    public let name: String

    package init(_ name: String) { self.name = name }

    /// Throws unless this guard is among the `forced`. `reason` is what would be lost, as a sentence.
    package func refuse(unlessIn forced: Set<Guard>, because reason: @autoclosure () -> String) throws(CardError) {
        guard forced.contains(self) else { throw refusal(because: reason()) }
    }

    package func refusal(because reason: String) -> CardError {
        CardError(.guarded(self), "\(reason) To go ahead anyway, pass force: [\"\(name)\"].")
    }
}
