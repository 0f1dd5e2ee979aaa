extension [UInt8] {
    /// UTF-8 without the spaces and line ends that come with copying, as a browser takes a URL.
    package var trimmed: Self { Self(drop { $0 <= 0x20 }.reversed().drop { $0 <= 0x20 }.reversed()) }
}

extension String {
    /// Without the byte order mark that some editors put in front.
    package var unmarked: String { unicodeScalars.first == "\u{FEFF}" ? String(unicodeScalars.dropFirst()) : self }
}
