import Posix

/// The jobs that wait for one `HostQueue`, with its thread.
final class HostLane {
    let queue: HostQueue
    let thread = SerialThread()
    /// A job stays here while it runs.
    var lineup = Lineup()
    /// It may have been answered already, by a cancel that did not wait for it.
    var running: Job?

    /// Jobs for a card that must see the effect of this queue's work, each up to a ticket.
    private var followers: ArraySlice<(sequence: Int, ticket: Int)> = []

    init(queue: HostQueue) { self.queue = queue }

    var isEmpty: Bool { running == nil && lineup.isEmpty && followers.isEmpty }

    /// Has `job` wait for all that is in the queue now.
    func holdBack(_ job: Job) {
        guard lineup.first() != nil else { return }
        followers.append((job.sequence, lineup.lastTicket))
        job.queuesToWaitFor += 1
    }

    /// The sequence number of a follower that need wait for this queue no longer.
    func nextFreedFollower() -> Int? {
        guard let follower = followers.first, follower.ticket < lineup.first()?.ticket ?? .max else { return nil }
        return followers.removeFirst().sequence
    }
}
