import CZlib

/// Why compressed bytes give nothing.
package enum InflateError: Error {
    case noLibrary
    case damaged
    case overLimit
}

/// Unpacks a gzip or a zlib stream through the system's zlib, to at most `limit` bytes.
package func inflate(_ packed: [UInt8], limit: Int) throws(InflateError) -> [UInt8] {
    var zlib = ZlibLibrary()
    guard load_zlib(&zlib) else { throw .noLibrary }
    // zlib.h's Z_FINISH and Z_STREAM_END.
    let finish: Int32 = 4
    let streamEnd: Int32 = 1
    // The largest window, with the flag that takes either header.
    let anyHeader: Int32 = 15 + 32

    var output = [UInt8](repeating: 0, count: limit + 1)
    var stream = ZlibStream()
    // zlib keeps the stream's address, so one pointer must serve all three calls.
    let status = withUnsafeMutablePointer(to: &stream) { stream in
        packed.withUnsafeBufferPointer { input in
            output.withUnsafeMutableBufferPointer { output in
                stream.pointee.next_in = input.baseAddress
                stream.pointee.avail_in = UInt32(clamping: input.count)
                stream.pointee.next_out = output.baseAddress
                stream.pointee.avail_out = UInt32(clamping: output.count)
                _ = zlib.inflateInit2(stream, anyHeader, "1", Int32(MemoryLayout<ZlibStream>.size))
                defer { _ = zlib.inflateEnd(stream) }
                return zlib.inflate(stream, finish)
            }
        }
    }
    guard stream.total_out <= limit else { throw .overLimit }
    guard status == streamEnd else { throw .damaged }
    return Array(output.prefix(Int(stream.total_out)))
}
