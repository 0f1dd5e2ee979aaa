import Bytes

/// An answer that does not look as it must. It is not nested in `Answer`, over which Swift 6.0 would crash.
struct Unexpected: Error {
    let code: String?
}

/// What a command's answer must look like. The codes are those of the card API.
struct Answer<Reply> {
    /// Nil for a command that is sent without Le.
    let le: Int?
    let parse: ([UInt8]) throws(Unexpected) -> Reply

    /// Narrows the answer further. A nil from `transform` is a bad answer.
    func map<New>(else code: String? = nil, _ transform: @escaping (Reply) -> New?) -> Answer<New> {
        Answer<New>(le: le) { bytes throws(Unexpected) in
            let reply: Reply
            do throws(Unexpected) { reply = try parse(bytes) } catch { throw .init(code: error.code) }
            guard let value = transform(reply) else { throw .init(code: code) }
            return value
        }
    }
}

extension Answer<Void> {
    static var none: Self { Self(le: nil) { _ in } }
}

extension Answer<[UInt8]> {
    static func bytes(_ count: Int, else code: String?) -> Self {
        Self(le: count) { bytes throws(Unexpected) in
            guard bytes.count == count else { throw Unexpected(code: code) }
            return bytes
        }
    }

    static func someBytes(else code: String) -> Self {
        Self(le: 256) { bytes throws(Unexpected) in
            guard !bytes.isEmpty else { throw Unexpected(code: code) }
            return bytes
        }
    }
}

extension Answer<Int> {
    static func number(in range: ClosedRange<Int>, badLength: String, badValue: String?) -> Self {
        Answer<[UInt8]>.bytes(2, else: badLength).map(else: badValue) { $0.number(at: 0, in: range) }
    }
}

extension Answer<Bool> {
    static func flag(badLength: String, badValue: String?) -> Self {
        Answer<[UInt8]>.bytes(1, else: badLength).map(else: badValue) { $0[0] > 1 ? nil : $0[0] == 1 }
    }
}

extension [UInt8] {
    /// The two-byte number at `offset`, if it is in range.
    func number(at offset: Int, in range: ClosedRange<Int>) -> Int? {
        var reader = ByteReader(Array(dropFirst(offset)))
        return (try? reader.integer(bytes: 2)).flatMap { range.contains($0) ? $0 : nil }
    }
}
