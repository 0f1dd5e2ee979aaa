import Bytes
import JSON
import JSONRPC
import SmartCard
import Testing

@Suite struct EncodingTests {
    private var chance = Seeded(state: 1)

    private mutating func value(depth: Int) -> JSON {
        switch chance.number(0...(depth == 0 ? 3 : 5)) {
        case 0: return chance.pick([.null, true, false])
        case 1: return .number(chance.pick(["0", "-0", "1e3", "1.50", "-2E-7", "18446744073709551616"]))
        case 2, 3:
            let scalars = (0..<chance.number(0...8)).compactMap { _ in
                Unicode.Scalar(chance.number(0...chance.pick([0x7F, 0x7FF, 0x10_FFFF])))
            }
            return .string(String(String.UnicodeScalarView(scalars)))
        case 4: return .array((0..<chance.number(0...4)).map { _ in value(depth: depth - 1) })
        default: return .object(JSONObject((0..<chance.number(0...20)).map { ("k\($0)", value(depth: depth - 1)) }))
        }
    }

    @Test mutating func jsonSurvivesWritingAndParsing() throws {
        for _ in 0..<300 {
            let value = value(depth: 3)
            #expect(value.encoded.allSatisfy { (0x20..<0x7F).contains($0) })
            #expect(try JSON(parsing: value.encoded[...]) == value)
            #expect(try JSON(parsing: Array(value.indentedText.utf8)[...]) == value)
        }
    }

    /// The examples of RFC 6901, section 5.
    @Test func jsonPointers() {
        let document: JSON = ["foo": ["bar", "baz"], "": 0, "a/b": 1, "m~n": 8]
        let cases: [(String, JSON?)] = [
            ("", document), ("/foo/0", "bar"), ("/", 0), ("/a~1b", 1), ("/m~0n", 8), ("/foo/01", nil), ("/foo/2", nil),
            ("/foo/-1", nil), ("foo", nil), ("/m~n", nil),
        ]
        for (pointer, expected) in cases { #expect(JSONPointer(pointer)?.value(in: document) == expected) }
    }

    @Test(arguments: [
        ("\u{FEFF}one\r\n\n  \nmuch too long to keep\ntwo", ["one", "tooLarge", "two"]),
        ("Content-Length: 000000003\none", ["tooLarge", "one"]),
        (
            "Content-Length: 3\r\n\r\nonecontent-length: 21\n\nmuch too long to keepContent-Length: 0\r\n\r\n",
            ["one", "tooLarge", ""]
        ),
    ])
    mutating func framesDoNotDependOnWhereReadsEnd(stream: String, expected: [String]) {
        for _ in 0..<100 {
            var decoder = FrameDecoder(sizeLimit: 18)
            var frames: [FrameDecoder.Frame] = []
            for piece in Array(stream.utf8).pieces(of: chance.number(1...40)) {
                var unread = piece[...]
                while let frame = decoder.next(from: &unread) { frames.append(frame) }
            }
            frames += decoder.finish().map { [$0] } ?? []
            let texts = frames.map {
                if case .message(let bytes) = $0 { String(decoding: bytes, as: UTF8.self) } else { "\($0)" }
            }
            #expect(texts == expected)
        }
    }

    @Test(
        arguments: [
            ("00A40400", 0, nil), ("00B0000000", 0, 256), ("00A4040001AA", 1, nil), ("00A4040001AA10", 1, 16),
            ("00B00000000000", 0, 65_536), ("00860000000001AA0101", 1, 257),
        ] as [(String, Int, Int?)])
    func apdusOfEveryCase(hex: String, dataLength: Int, le: Int?) throws {
        let apdu = try APDU(parsing: #require(Hex.decode(hex)))
        #expect(apdu.data.count == dataLength && apdu.le == le && apdu.encoded.hex == hex)
    }

    @Test(arguments: ["00A404", "00A4040002AA", "00A4040001AA1010", "00A404000000", "00A40400000000AAAA"])
    func malformedAPDUsThrow(hex: String) {
        #expect(throws: MalformedBytes.self) { try APDU(parsing: Hex.decode(hex) ?? []) }
    }

    @Test(arguments: [
        (0x4F, 0, "4F00"), (0x5F1F, 127, "5F1F7F"), (0x7F61, 128, "7F618180"), (0x77, 65_536, "7783010000"),
    ])
    func tlvLengthsUseTheirShortestForm(tag: Int, length: Int, header: String) throws {
        let object = TLV(tag, Array(repeating: 7, count: length))
        #expect(object.encoded.dropLast(length).hex == header)
        #expect(try TLV(parsing: object.encoded) == object)
    }

    @Test(arguments: ["", "4F", "4F02AA", "4F00AA", "5F", "1F8181818101", "4F85FFFFFFFFFF", "4F84FFFFFFFF"])
    func malformedTLVThrows(hex: String) {
        #expect(throws: MalformedBytes.self) { try TLV(parsing: Hex.decode(hex) ?? []) }
    }
}
