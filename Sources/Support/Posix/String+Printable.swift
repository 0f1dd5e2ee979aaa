extension String {
    /// The text with nothing left in it that a terminal would obey.
    package var printable: String {
        unicodeScalars.map { scalar in
            let category = scalar.properties.generalCategory
            return category == .control || category == .format ? scalar.escaped(asASCII: true) : String(scalar)
        }.joined()
    }
}
