/// Jobs in the order in which they joined. Any of them can leave in constant time, as a cancelled one does.
struct JobList {
    /// How many jobs have ever joined, which is the ticket of the latest.
    private(set) var lastTicket = 0
    private var tickets: [Int: (ticket: Int, job: Job)] = [:]
    /// Sequence numbers in order. Those of jobs that have left are dropped on reaching the front, or when they abound.
    private var order: ArraySlice<Int> = []

    var isEmpty: Bool { tickets.isEmpty }
    var unsettled: [Job] { order.compactMap { tickets[$0]?.job }.filter { !$0.isSettled } }

    subscript(sequence: Int) -> Job? { tickets[sequence]?.job }

    /// The first job that has not been answered.
    mutating func first() -> (ticket: Int, job: Job)? {
        while let sequence = order.first {
            if let entry = tickets[sequence], !entry.job.isSettled { return entry }
            tickets[order.removeFirst()] = nil
        }
        return nil
    }

    mutating func append(_ job: Job) {
        lastTicket += 1
        tickets[job.sequence] = (lastTicket, job)
        order.append(job.sequence)
    }

    mutating func remove(_ job: Job) {
        tickets[job.sequence] = nil
        if order.first == job.sequence { order.removeFirst() }
        if order.count > 2 * tickets.count + 64 { order = order.filter { tickets[$0] != nil }[...] }
    }
}
