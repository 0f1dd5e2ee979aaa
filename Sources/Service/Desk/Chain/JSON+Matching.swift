import Bytes
import JSON
import JSONRPC

extension JSON {
    /// The value with each `{"$ref": ...}` in it replaced. Replacements are shared, not copied or searched again.
    func replacingReferences(_ resolve: (_ reference: JSON) throws -> JSON) rethrows -> JSON {
        switch self {
        case .array(let elements):
            return .array(try elements.map { try $0.replacingReferences(resolve) })
        case .object(let object):
            if object.members.count == 1, let reference = object["$ref"] { return try resolve(reference) }
            return .object(JSONObject(try object.members.map { ($0.key, try $0.value.replacingReferences(resolve)) }))
        default:
            return self
        }
    }

    /// Whether a result has the value that a host wrote: hex in either case, a number in any spelling, and an
    /// object with at least the members given.
    func matches(_ wanted: JSON) -> Bool {
        switch (self, wanted) {
        case (.string(let text), .string(let wantedText)):
            let isHex = text.utf8.allSatisfy { Hex.value(of: $0) != nil }
            return text == wantedText || (isHex && text.utf8.elementsEqual(wantedText.uppercased().utf8))
        case (.number(let number), .number(let wantedNumber)):
            return Double(number) == Double(wantedNumber)
        case (.array(let elements), .array(let wantedElements)):
            return elements.elementsEqual(wantedElements) { $0.matches($1) }
        case (.object, .object(let wantedObject)):
            return wantedObject.members.allSatisfy { self[$0.key]?.matches($0.value) ?? false }
        default:
            return self == wanted
        }
    }
}
