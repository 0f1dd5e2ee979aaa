/// An object's members, in order. Objects here are small, so a key is found by looking at each.
package struct JSONObject: Equatable, Sendable, ExpressibleByDictionaryLiteral {
    package typealias Member = (key: String, value: JSON)

    package private(set) var members: [Member]

    /// The keys must differ.
    package init(_ members: [Member]) { self.members = members }

    /// A nil value leaves its member out.
    package init(dictionaryLiteral elements: (String, JSON?)...) { self.init(present: elements) }

    package init(present elements: [(String, JSON?)]) {
        members = elements.compactMap { key, value in value.map { (key, $0) } }
    }

    package var keys: [String] { members.map(\.key) }

    package subscript(key: String) -> JSON? {
        // The lengths come first, so that a key with an absurd run of combining marks is never normalised.
        get {
            for index in members.indices where members[index].key.utf8.count == key.utf8.count {
                if members[index].key == key { return members[index].value }
            }
            return nil
        }
        set {
            let index = members.firstIndex { $0.key == key }
            let place = index.map { $0..<$0 + 1 } ?? members.endIndex..<members.endIndex
            members.replaceSubrange(place, with: newValue.map { [(key, $0)] } ?? [])
        }
    }

    /// The key must be new.
    package mutating func append(_ key: String, _ value: JSON) { members.append((key, value)) }

    package func merging(_ other: JSONObject) -> JSONObject {
        other.members.reduce(into: self) { $0[$1.key] = $1.value }
    }

    package static func == (left: JSONObject, right: JSONObject) -> Bool {
        left.members.count == right.members.count && left.members.allSatisfy { right[$0.key] == $0.value }
    }
}
