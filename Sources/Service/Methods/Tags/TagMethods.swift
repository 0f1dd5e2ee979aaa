import Desk
import JSON
import JSONRPC
import NFCTag
import SmartCard

/// `tag.*`.
enum TagMethods {
    private static let sampleUID = "04A224B2C35E80"
    private static let uid = Param("uid", .hex(bytes: 4...10), "Fail on any tag but this one.").optional.namedOnly
    private static let namingUID = Param(
        "uid", .hex(bytes: 4...10), "The tag that is meant. The guard unnamedCard insists on it.",
        example: .string(sampleUID)
    ).optional.namedOnly
    private static let password = Param(
        "password", ValueType.hex(bytes: 4).secret,
        "Of an NTAG21x or Ultralight EV1. It is sent only if the tag has one."
    ).optional.namedOnly
    private static let keys = Param(
        "keys", ValueType.hex(bytes: 6).list(count: 0...80).secret,
        "Of a MIFARE Classic, where the public ones do not do. Each is tried as key A and as key B."
    ).defaulting(to: []).namedOnly
    private static let block = Param(
        "block", .integer(0...65_535), "The first block: a page of Type 2, or a byte of a Type 4 tag's NDEF file.",
        example: 4)
    private static let unnamedCard = Param.force([.unnamedCard])

    static var operations: [Operation] { [read, write, readMemory, writeMemory, makeReadOnly, setPassword] }

    private static var read: Operation {
        typealias Reading = (reader: String, uid: [UInt8], tag: any Tag, contents: TagContents, records: [Record])
        let result = Shape<Reading>.object(
            Field("reader", .readerName, nil, \.reader),
            Field("uid", .uid, nil, \.uid),
            Field("type", .anyCase) { $0.tag.type },
            .optional("chip", .text(example: "NTAG215"), "If it could be identified.") { $0.tag.chipName },
            Field("capacity", .integer(example: 492), "The size of the longest message.", \.contents.capacity),
            Field("writable", .boolean(example: true), "Whether tag.write would work.", \.contents.isWritable),
            .optional(
                "ndef", .hex(example: ""), "The message. Absent if the tag is not formatted.", \.contents.message),
            Field("records", Shape.record.list.withExample([]), nil, \.records))
        return operation("read", "Reads a tag's message.", params: infos(uid), returns: result) { _ in
            { tag, tap in
                let contents = try tag.read()
                let records = try Record.decode(message: contents.message ?? [])
                return (tap.reader, try tap.tagSession.identify(), tag, contents, records)
            }
        }
    }

    private static var write: Operation {
        let sources = [
            Param("records", .records, "The records. None empty the tag.").optional,
            Param("url", .urlMessage, "In place of records: one URL.", example: "https://example.com").optional
                .namedOnly,
            Param("text", .textMessage, "In place of records: one text, marked as English.").optional.namedOnly,
            Param("ndef", .wellFormedMessage, "In place of records: the message's bytes.").optional.namedOnly,
        ]
        let overwrite = Param("overwrite", .boolean, "With false, a tag that has records is left alone.")
            .defaulting(to: true).namedOnly
        let result = Shape<[UInt8]>.object(Field("uid", .uid) { $0 })
        return operation(
            "write", "Writes a message and reads it back. A tag that is lifted meanwhile is old, empty or new.",
            params: sources.map(\.info) + infos(overwrite, uid), returns: result, errors: [.alreadyExists]
        ) { arguments in
            let given = try sources.compactMap { source in
                try source.value(in: arguments).map { (source.info.name, $0) }
            }
            guard given.count == 1, let (name, message) = given.first else {
                throw RPCError.invalidParam(
                    given.last?.0 ?? "records", "Give exactly one of records, url, text and ndef.")
            }
            let mayOverwrite = try overwrite.value(in: arguments)

            return { tag, tap in
                try tag.write(
                    tap.connection.perCard.note { MessageWrite(message, from: name, mayOverwrite: mayOverwrite) })
                return try tap.tagSession.identify()
            }
        }
    }

    private static var readMemory: Operation {
        let count = Param("count", .integer(1...32_768), "How many blocks.", example: 1)
        let result = Shape<[UInt8]>.object(Field("data", .hex(example: "0300FE00")) { $0 })
        return operation(
            "readMemory", "Reads blocks, whatever they hold.", params: infos(block, count, uid), returns: result
        ) {
            arguments in
            let first = try block.value(in: arguments)
            let blocks = first..<first + (try count.value(in: arguments))
            guard blocks.upperBound <= 65_536 else {
                throw RPCError.invalidParam("count", "No tag has a block past 65535.")
            }
            return { tag, _ in try tag.readMemory(blocks) }
        }
    }

    private static var writeMemory: Operation {
        let data = Param("data", ValueType.hex(bytes: 1...32_768).secret, "Whole blocks.", example: "0300FE00")
        let force = Param.force([.permanentWrite])
        return operation(
            "writeMemory", "Writes blocks of plain data, in order, and reads them back.",
            params: infos(block, data, uid, force), returns: .nothing, errors: [.refused]
        ) { arguments in
            let first = try block.value(in: arguments)
            let data = try data.value(in: arguments)
            let mayBePermanent = try !force.value(in: arguments).isEmpty
            return { tag, _ in try tag.writeMemory(data, at: first, mayBePermanent: mayBePermanent) }
        }
    }

    private static var makeReadOnly: Operation {
        operation(
            "makeReadOnly", "Locks an NTAG21x or an Ultralight for good.", params: infos(namingUID, unnamedCard),
            returns: .nothing, errors: [.refused]
        ) { arguments in
            try requireNamedTag(in: arguments)
            return { tag, _ in try tag.makeReadOnly() }
        }
    }

    private static var setPassword: Operation {
        let new = Param(
            "newPassword", ValueType.hex(bytes: 4).secret, "Without it, the password is removed.", example: "C0FFEE42"
        ).optional.newSecret
        let protect = Param(
            "protect", .choice([("write", false), ("readWrite", true)]),
            "What needs the password. By default the same as before, or else write."
        ).optional.namedOnly
        return operation(
            "setPassword", "Sets, changes or removes the password of an NTAG21x or an Ultralight EV1.",
            params: infos(new, protect, namingUID, unnamedCard), returns: .nothing, errors: [.refused]
        ) { arguments in
            let password = try new.value(in: arguments)
            let protectsReading = try protect.value(in: arguments)
            guard password != nil || protectsReading == nil else {
                throw RPCError.invalidParam(
                    "newPassword", "protect needs a newPassword. Without both, the password is removed.")
            }
            try requireNamedTag(in: arguments)
            let old = try Self.password.value(in: arguments)
            return { tag, tap in
                try tag.changePassword(
                    tap.connection.perCard.note {
                        PasswordChange(from: old, to: password, protectsReading: protectsReading)
                    })
            }
        }
    }

    private static func requireNamedTag(in arguments: Arguments) throws {
        guard try uid.value(in: arguments) == nil else { return }
        try Guard.unnamedCard.refuse(
            unlessIn: unnamedCard.value(in: arguments), because: "This can lock a tag, so name it with uid.")
    }

    /// `check` reads the method's own params, and returns what is to be done with the tag.
    private static func operation<Result>(
        _ name: String, _ summary: String, params: [ParamInfo], returns result: Shape<Result>, errors: [ErrorKind] = [],
        check: @escaping (Arguments) throws -> (any Tag, Tap) throws -> Result
    ) -> Operation {
        let declaration = Declaration(
            "tag.\(name)", summary, params: params + infos(password, keys), returns: result,
            errors: errors + [.wrongCard, .wrongState, .wrongSecret, .cardError, .badResponse, .corrupt, .unavailable])
        return Operation(declaration, needs: .card(application: TagSession.name)) { arguments in
            let uid = try uid.value(in: arguments)
            let secrets = TagSecrets(password: try password.value(in: arguments), keys: try keys.value(in: arguments))
            let work = try check(arguments)
            return .tap { tap in .done(result.encode(try work(tap.openTag(uid: uid, secrets: secrets), tap))) }
        }
    }
}

extension Shape<[UInt8]> {
    static var uid: Self { hex(example: "04A224B2C35E80") }
}
