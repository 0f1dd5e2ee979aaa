extension [UInt8] {
    /// The bits of these groups, cut into groups of another width, as Base64 and Bech32 do. Neither width is over 8.
    ///
    /// `rest` has the bits that fill no group, at the top of one more. It is nil if there are none.
    func regrouped(from oldWidth: Int, to newWidth: Int) -> (groups: [UInt8], rest: UInt8?) {
        let mask = 1 << newWidth - 1
        var groups = [UInt8](repeating: 0, count: count * oldWidth / newWidth)
        var filled = 0
        var bits = 0
        var bitCount = 0
        for group in self {
            bits = bits &<< oldWidth | Int(group)
            bitCount += oldWidth
            while bitCount >= newWidth {
                bitCount -= newWidth
                groups[filled] = UInt8(truncatingIfNeeded: bits &>> bitCount & mask)
                filled += 1
            }
        }
        return (groups, bitCount == 0 ? nil : UInt8(bits << (newWidth - bitCount) & mask))
    }
}
