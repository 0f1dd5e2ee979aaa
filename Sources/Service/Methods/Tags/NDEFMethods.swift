import Desk
import JSONRPC
import NFCTag

/// `ndef.*`, which need no tag.
enum NDEFMethods {
    static let maxBytes = 1 << 20
    static let sampleMessage = "D1010C55046578616D706C652E636F6D"

    static var operations: [Operation] { [encode, decode] }

    private static var encode: Operation {
        let records = Param("records", .records, "The records.", example: [Shape.record.example])
        let result = Shape<[UInt8]>.object(Field("ndef", .hex(example: sampleMessage)) { $0 })
        let declaration = Declaration(
            "ndef.encode", "Makes a message of records.", params: infos(records), returns: result)
        return Operation(declaration, needs: .host(.quick)) { arguments in
            let message = try records.value(in: arguments)
            return .finish(on: .quick) { _ in .done(result.encode(message)) }
        }
    }

    private static var decode: Operation {
        let message = Param("ndef", .hex(bytes: 0...maxBytes), "The message.", example: .string(sampleMessage))
        let result = Shape<[Record]>.object(Field("records", Shape.record.list) { $0 })
        let declaration = Declaration(
            "ndef.decode", "Takes a message apart.", params: infos(message), returns: result, errors: [.corrupt])
        return Operation(declaration, needs: .host(.quick)) { arguments in
            let message = try message.value(in: arguments)
            return .finish(on: .quick) { _ in .done(result.encode(try Record.decode(message: message))) }
        }
    }
}
