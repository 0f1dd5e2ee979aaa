/// What a card application is called.
///
/// Each is one shared object, which keeps a queued request small.
public final class ApplicationName: Hashable, Sendable, CustomStringConvertible {
    /// A word that never changes, such as `piv`.
    public let id: String
    /// For a card that has it, to follow "a".
    public let description: String

    package init(_ id: String, card: String) {
        self.id = id
        description = card
    }

    /// Names are equal if their ids are.
    public static func == (left: ApplicationName, right: ApplicationName) -> Bool { left.id == right.id }

    /// Hashes the id.
    public func hash(into hasher: inout Hasher) { hasher.combine(id) }
}
