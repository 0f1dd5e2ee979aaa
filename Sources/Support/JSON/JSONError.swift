/// Why bytes could not be read as JSON. It never quotes them, since they may hold a PIN.
package struct JSONError: Error, Equatable {
    package enum Problem: Equatable, Sendable {
        case truncated
        case expected(String)
        case trailingText
        case invalidUTF8
        case loneSurrogate
        case controlCharacter
        case duplicateKey
        case tooDeep
        case tooManyValues
    }

    package let problem: Problem
    package let offset: Int
}

extension JSONError {
    /// Names the cause, and for the usual ways in which a file gets saved wrongly, the remedy.
    package func explanation(in bytes: ArraySlice<UInt8>) -> String {
        let start = bytes.prefix(2)
        if start == [0xFF, 0xFE] || start == [0xFE, 0xFF] || start.contains(0) {
            return
                "The input has zero bytes, so it is probably UTF-16, as Windows PowerShell saves it. Save it as UTF-8."
        }
        let found = bytes.dropFirst(offset).first ?? 0
        let cause =
            switch problem {
            case .tooDeep: "it is nested more than \(JSON.depthLimit) levels deep."
            case .tooManyValues: "it holds more than \(JSON.valueLimit) values. Send less at a time."
            case .truncated: "it ends before its value does."
            case .expected where "/#".utf8.contains(found), .trailingText where "/#".utf8.contains(found):
                "JSON has no comments."
            case .expected where found == UInt8(ascii: "`"): "remove the Markdown fence around it."
            case .expected
            where "}]".utf8.contains(found)
                && bytes.prefix(offset).last(where: { !$0.isJSONWhitespace }) == UInt8(ascii: ","):
                "JSON allows no comma after the last element."
            case .expected(let what) where found >= 0x80:
                "expected \(what), not a character outside ASCII such as a curly quote or a no-break space."
            case .expected(let what): "expected \(what)."
            case .trailingText where bytes.prefix(offset).last == 0x0D:
                "a line ends with CR alone. End lines with LF or CRLF."
            case .trailingText: "text follows the value."
            case .invalidUTF8: "this string is not UTF-8. Save the input as UTF-8."
            case .loneSurrogate: #"a \u escape is only half of a surrogate pair."#
            case .controlCharacter: #"a string holds a control character. Escape it, as \n or \t."#
            case .duplicateKey: "this key occurs twice in its object. Remove one."
            }
        return "Cannot read the JSON at byte \(offset + 1): \(cause)"
    }
}
