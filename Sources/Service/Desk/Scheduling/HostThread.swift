import Posix

/// The jobs that wait for one `HostQueue`, with its thread.
final class HostThread {
    let queue: HostQueue
    private let thread = SerialThread()
    /// A job stays here while it runs.
    var jobs = JobList()
    /// It may have been answered already, by a cancel that did not wait for it.
    var running: Job?

    /// Card jobs that wait for this queue's earlier work, such as storing a key. Each waits for the jobs up to `ticket`.
    private var followers: ArraySlice<(sequence: Int, ticket: Int)> = []

    init(queue: HostQueue) { self.queue = queue }

    func run(_ work: @escaping @Sendable () -> Void) { thread.run(work) }

    var isEmpty: Bool { running == nil && jobs.isEmpty && followers.isEmpty }

    /// Has `job` wait for all that is in the queue now.
    func holdBack(_ job: Job) {
        guard jobs.first() != nil else { return }
        followers.append((job.sequence, jobs.lastTicket))
        job.queuesToWaitFor += 1
    }

    /// The sequence number of a follower that need wait for this queue no longer.
    func nextFreedFollower() -> Int? {
        guard let follower = followers.first, follower.ticket < jobs.first()?.ticket ?? .max else { return nil }
        return followers.removeFirst().sequence
    }
}
