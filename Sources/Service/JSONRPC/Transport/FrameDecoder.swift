import Bytes
import JSON

/// How messages are delimited. The first line of input decides, for both directions.
package enum Framing: Sendable {
    case lines
    /// `Content-Length` headers, as in the Language Server Protocol.
    case headers
}

/// Cuts a stream of bytes into messages, in bounded memory, wherever the reads happen to end.
package struct FrameDecoder {
    package enum Frame: Equatable {
        case message(ArraySlice<UInt8>)
        case tooLarge
        case badHeader
        /// The input ended before as many bytes came as a header announced.
        case truncated
    }

    private enum Phase {
        case line
        case body(missing: Int)
    }

    private static let byteOrderMark: [UInt8] = [0xEF, 0xBB, 0xBF]

    package private(set) var framing: Framing?
    private let sizeLimit: Int
    private var phase = Phase.line
    /// The part of a frame that came in earlier reads. Nil once it is too large to keep.
    private var partial: [UInt8]? = []
    private var announcedLength: Int?
    private var isInHeaders = false

    package init(sizeLimit: Int) { self.sizeLimit = sizeLimit }

    /// Takes the next frame off the front of `input`. Nil means that all of it is consumed.
    package mutating func next(from input: inout ArraySlice<UInt8>) -> Frame? {
        while true {
            switch phase {
            case .line:
                // Through the buffer, since a slice would check its bounds at every byte.
                guard let length = input.withUnsafeBufferPointer({ $0.firstIndex(of: 0x0A) }) else {
                    return keep(&input)
                }
                let end = input.startIndex + length
                let line = complete(with: input[..<end])
                input = input[(end + 1)...]
                if let frame = read(line) { return frame }
            case .body(let missing):
                guard input.count >= missing else {
                    phase = .body(missing: missing - input.count)
                    return keep(&input)
                }
                phase = .line
                defer { input = input.dropFirst(missing) }
                return frame(complete(with: input.prefix(missing)))
            }
        }
    }

    /// What is left at the end of input: a last line needs no line feed.
    package mutating func finish() -> Frame? {
        guard case .line = phase else { return .truncated }
        return read(complete(with: [])) ?? (isInHeaders ? .truncated : nil)
    }

    private mutating func keep(_ input: inout ArraySlice<UInt8>) -> Frame? {
        // The slack is for a byte order mark and a carriage return, which do not count.
        if let count = partial?.count, count + input.count > sizeLimit + 4 { partial = nil }
        partial?.append(contentsOf: input)
        input = []
        return nil
    }

    private mutating func complete(with tail: ArraySlice<UInt8>) -> ArraySlice<UInt8>? {
        if partial?.isEmpty == true { return tail }
        var tail = tail
        _ = keep(&tail)
        defer { partial = [] }
        return partial?[...]
    }

    private func frame(_ bytes: ArraySlice<UInt8>?) -> Frame {
        guard let bytes, bytes.count <= sizeLimit else { return .tooLarge }
        return .message(bytes)
    }

    private mutating func read(_ line: ArraySlice<UInt8>?) -> Frame? {
        guard var line else { return .tooLarge }
        if line.first == 0xEF, line.starts(with: Self.byteOrderMark) { line = line.dropFirst(3) }
        if line.last == 0x0D { line = line.dropLast() }
        guard line.count <= sizeLimit else { return .tooLarge }
        let isBlank = line.allSatisfy(\.isJSONWhitespace)
        if framing == nil, !isBlank {
            let isHeader = Self.value(of: "content-length", in: line) ?? Self.value(of: "content-type", in: line)
            framing = isHeader == nil ? .lines : .headers
        }
        guard framing == .headers else { return isBlank ? nil : .message(line) }
        return isBlank ? endHeaders() : readHeader(line)
    }

    private mutating func readHeader(_ line: ArraySlice<UInt8>) -> Frame? {
        if let digits = Self.value(of: "content-length", in: line) {
            let isNumber = digits.allSatisfy(\.isASCIIDigit)
            announcedLength = isNumber ? Int(String(decoding: digits, as: UTF8.self)) : nil
        } else if !line.contains(UInt8(ascii: ":")) || line.first.map({ "{[".utf8.contains($0) }) == true {
            return .badHeader
        }
        isInHeaders = true
        return nil
    }

    private mutating func endHeaders() -> Frame? {
        guard isInHeaders else { return nil }
        defer {
            isInHeaders = false
            announcedLength = nil
        }
        guard let announcedLength else { return .badHeader }
        phase = .body(missing: announcedLength)
        return nil
    }

    /// The value of a header. After a wrong length, the rest of the last body may stand in front of its name.
    private static func value(of name: String, in line: ArraySlice<UInt8>) -> [UInt8]? {
        guard line.last.map({ "}]\"".utf8.contains($0) }) == false,
            let colon = line.lastIndex(of: UInt8(ascii: ":")),
            line[..<colon].suffix(name.utf8.count).elementsEqual(name.utf8, by: { $0 | 0x20 == $1 })
        else { return nil }
        return line[(colon + 1)...].filter { !$0.isJSONWhitespace }
    }
}
