import Bytes
import JSON

/// Why a value does not fit its type.
package struct InvalidValue: Error {
    package enum Fault: Sendable {
        /// The wrong JSON type, or a character that does not belong.
        case form
        /// Too long, too short or out of range.
        case size
        case empty
    }

    /// What was wrong, to follow "but". It never quotes the value.
    package let problem: String
    /// All that apply.
    package let faults: Set<Fault>
    /// Further members for the error's `data`.
    package var data: JSONObject = [:]

    package init(_ problem: String, _ faults: Set<Fault> = [.form]) {
        self.problem = problem
        self.faults = faults
    }

    package init(wrongType value: JSON) { self.init("it is \(value.typeName)") }
}

/// A kind of param: its schema, and its one way from JSON to a Swift value.
package struct ValueType<Value>: Sendable {
    /// What a value must be, to follow "must be".
    package let expectation: String
    package let schema: JSONObject
    package let decode: @Sendable (JSON) throws(InvalidValue) -> Value

    package init(
        _ expectation: String, schema: JSONObject, decode: @escaping @Sendable (JSON) throws(InvalidValue) -> Value
    ) {
        self.expectation = expectation
        self.schema = schema
        self.decode = decode
    }

    package func map<New>(_ transform: @escaping @Sendable (Value) throws(InvalidValue) -> New) -> ValueType<New> {
        ValueType<New>(expectation, schema: schema) { [decode] json throws(InvalidValue) in try transform(decode(json))
        }
    }

    /// Marks values that a client should neither echo nor log.
    package var secret: Self { Self(expectation, schema: schema.merging(["writeOnly": true]), decode: decode) }

    /// Marks text that may also be the hex of a binary file.
    package var orBytes: Self { Self(expectation, schema: schema.merging(["x-orBytes": true]), decode: decode) }

    package func list(count: ClosedRange<Int>) -> ValueType<[Value]> {
        let schema: JSONObject = [
            "type": "array", "items": .object(schema), "minItems": JSON(count.lowerBound),
            "maxItems": JSON(count.upperBound),
        ]
        return ValueType<[Value]>("an array of \(count.spelledOut) items, each \(expectation)", schema: schema) {
            [decode] json throws(InvalidValue) in
            guard let items = json.array else { throw InvalidValue(wrongType: json) }
            guard count.contains(items.count) else { throw InvalidValue("it has \(items.count)", [.size]) }
            var values: [Value] = []
            for (index, item) in items.enumerated() {
                do throws(InvalidValue) {
                    values.append(try decode(item))
                } catch {
                    throw InvalidValue("at index \(index) \(error.problem)", error.faults)
                }
            }
            return values
        }
    }

    /// One of a few names.
    package static func choice(_ choices: [(name: String, value: Value)]) -> Self where Value: Sendable {
        let names = choices.map(\.name)
        return Self(
            "one of " + names.map(\.quoted).joined(separator: ", "), schema: ["type": "string", "enum": JSON(names)]
        ) {
            json throws(InvalidValue) in
            guard let name = json.string else { throw InvalidValue(wrongType: json) }
            guard let choice = choices.first(where: { $0.name == name }) else {
                throw InvalidValue("it is none of them")
            }
            return choice.value
        }
    }
}

extension ValueType where Value: CaseIterable & RawRepresentable<String> & Sendable {
    package static var anyCase: Self { choice(Value.allCases.map { ($0.rawValue, $0) }) }
}

extension ValueType<Bool> {
    package static let boolean = Self("true or false", schema: ["type": "boolean"]) { json throws(InvalidValue) in
        guard let value = json.bool else { throw InvalidValue(wrongType: json) }
        return value
    }
}

extension ValueType<String> {
    package static func text(bytes: ClosedRange<Int>) -> Self {
        let schema: JSONObject = [
            "type": "string", "minLength": JSON(bytes.lowerBound), "maxLength": JSON(bytes.upperBound),
        ]
        return Self("a string of \(bytes.spelledOut) bytes", schema: schema) { json throws(InvalidValue) in
            guard let text = json.string else { throw InvalidValue(wrongType: json) }
            guard bytes.contains(text.utf8.count) else { throw InvalidValue("it has \(text.utf8.count)", [.size]) }
            return text
        }
    }
}

extension ValueType<Int> {
    /// A whole number, or its digits in a string.
    package static func integer(_ range: ClosedRange<Int>) -> Self {
        let schema: JSONObject = [
            "type": ["integer", "string"], "minimum": JSON(range.lowerBound), "maximum": JSON(range.upperBound),
            "pattern": "^[0-9]+$",
        ]
        return Self("a whole number from \(range.spelledOut)", schema: schema) { json throws(InvalidValue) in
            let value: Int?
            switch json {
            case .string(""):
                throw InvalidValue("it is empty", [.empty, .size])
            case .string(let digits):
                guard digits.utf8.allSatisfy(\.isASCIIDigit) else { throw InvalidValue("it has a non-digit") }
                value = Int(digits)
            case .number(let text):
                value = json.integer
                guard value != nil || text.utf8.allSatisfy(\.isASCIIDigit) else {
                    throw InvalidValue("it is not whole")
                }
            default:
                throw InvalidValue(wrongType: json)
            }
            guard let value, range.contains(value) else {
                throw InvalidValue("it is out of that range", value ?? 0 < 0 ? [.form] : [.size])
            }
            return value
        }
    }
}

extension ValueType<[UInt8]> {
    package static func hex(bytes: ClosedRange<Int>) -> Self {
        let schema: JSONObject = [
            "type": "string", "contentEncoding": "base16", "x-minBytes": JSON(bytes.lowerBound),
            "x-maxBytes": JSON(bytes.upperBound),
        ]
        return Self("\(bytes.spelledOut) bytes in hex", schema: schema) { json throws(InvalidValue) in
            guard let text = json.string else { throw InvalidValue(wrongType: json) }
            let digits = Hex.digits(of: text)
            let fits = (bytes.lowerBound * 2...bytes.upperBound * 2).contains(digits.count)
            guard let value = Hex.decode(digits: digits) else {
                let isOdd = digits.allSatisfy { Hex.value(of: $0) != nil }
                let problem = isOdd ? "it has an odd number of digits" : "it has a character that is not a hex digit"
                throw InvalidValue(problem, fits ? [.form] : [.form, .size])
            }
            guard fits else { throw InvalidValue("it has \(value.count)", value.isEmpty ? [.empty, .size] : [.size]) }
            return value
        }
    }

    package static func hex(bytes count: Int) -> Self { hex(bytes: count...count) }
}

extension ValueType<JSON> {
    package static let requestID = Self("a string or a number", schema: ["type": ["string", "number"]]) {
        json throws(InvalidValue) in
        switch json {
        case .string, .number: return json
        default: throw InvalidValue(wrongType: json)
        }
    }
}

extension ClosedRange<Int> {
    fileprivate var spelledOut: String { lowerBound == upperBound ? "\(lowerBound)" : "\(lowerBound) to \(upperBound)" }
}
