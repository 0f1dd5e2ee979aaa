/// The card's limits, in bytes unless the name says otherwise.
package enum Sizes {
    package static let message = 1...189
    package static let messageWithIndex = 1...178
    package static let hdIndex = 0...Int(Int32.max)
    package static let key = 1...8192
    package static let keyID = 32...32
    package static let keyCount = 0...1023
    package static let keyIndex = 0...1022
    package static let keyStore = 0...32767
    package static let recoveryData = 1...2048

    /// A piece of a key, its length, the sault and the MAC fill a short command.
    static let keyWritePiece = 189
    /// The most that real cards are known to take or give at once. The applet alone would allow 255.
    static let piece = 252
}
