/// What a request notes of its progress on one card, so that it can go on after a removal.
///
/// A card that cannot be recognised gets a new session, and may be another card. So it gets new notes too.
package final class PerCard<Progress> {
    private let start: () -> Progress
    private weak var owner: (any CardSession)?
    private var progress: Progress?

    package init(_ start: @escaping @autoclosure () -> Progress) { self.start = start }

    package subscript(session: any CardSession) -> Progress {
        if let progress, owner === session { return progress }
        let fresh = start()
        owner = session
        progress = fresh
        return fresh
    }
}
