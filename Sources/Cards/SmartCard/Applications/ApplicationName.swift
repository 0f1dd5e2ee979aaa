/// What a card application is called.
public struct ApplicationName: Hashable, Sendable, CustomStringConvertible {
    /// A word that never changes, such as `piv`.
    public let id: String
    /// For a card that has it, to follow "a".
    public let description: String

    package init(_ id: String, card: String) {
        self.id = id
        description = card
    }
}
