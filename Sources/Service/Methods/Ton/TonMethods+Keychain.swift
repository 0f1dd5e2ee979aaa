import Desk
import JSONRPC
import TonCard

extension TonMethods {
    var keychain: [Operation] { keychainContents + keychainChanges }

    private var lookupErrors: [ErrorKind] { Self.macErrors + [.notFound] }

    private var keychainContents: [Operation] {
        let id = Shape<[UInt8]>.hex(bytes: 32, example: TonExamples.keyID)
        func entries(length: Shape<Int>) -> Shape<[KeyEntry]> {
            Shape<KeyEntry>.object(Field("hmac", id, "The key's id.", \.id), Field("length", length, nil, \.length))
                .list
        }
        let place = Shape<KeyPlace>.object(
            Field("index", .integer(example: 0), nil, \.index), Field("length", .integer(example: 3), nil, \.length))
        return [
            card("getNumberOfKeys", "Counts the keys.", returns: .number("Keys.", example: 1), errors: Self.macErrors) {
                try $0.keyCount()
            },
            card(
                "getOccupiedStorageSize", "Tells how many bytes the keys take.", returns: .number("Bytes.", example: 3),
                errors: Self.macErrors
            ) { try $0.occupiedBytes() },
            card(
                "getFreeStorageSize", "Tells how many bytes are left for keys.",
                returns: .number("Bytes.", example: 32764),
                errors: Self.macErrors
            ) { try $0.freeBytes() },
            card(
                "getKeyChainInfo", "Tells the number of keys, and the bytes used and free.",
                returns: .envelope(
                    Field("numberOfKeys", .integer(example: 1), nil, \KeychainUsage.keyCount),
                    Field("occupiedSize", .integer(example: 3), nil, \.occupiedBytes),
                    Field("freeSize", .integer(example: 32764), nil, \.freeBytes)), errors: Self.macErrors
            ) { try $0.keychainUsage() },
            card(
                "getKeyChainDataAboutAllKeys", "Lists each key's id and length.",
                returns: .envelope(
                    Field("keysData", entries(length: .decimal(example: 3))) { $0 },
                    Field("value", entries(length: .integer(example: 3)), "The same, with numbers.") { $0 }),
                errors: Self.macErrors
            ) { try $0.keyEntries() },
            card(
                "getKeyFromKeyChain", "Reads a key, and checks it against its id.", params: Params.keyID(),
                returns: .bytes(nil, "The key.", example: "C0FFEE"), errors: lookupErrors
            ) { card, id in try card.key(id) },
            card(
                "checkKeyHmacConsistency", "Has the card check a key against its id.", params: Params.keyID(),
                returns: .done, errors: lookupErrors
            ) { card, id in try card.checkKey(id) },
            card(
                "getIndexAndLenOfKeyInKeyChain", "Tells a key's place and length.", params: Params.keyID(),
                returns: .spelled(
                    Shape<String>.text(example: place.example.text).from { place.encode($0).text }, value: place,
                    "Places shift with every delete."), errors: lookupErrors
            ) { card, id in try card.place(ofKey: id) },
            card(
                "getHmac", "Tells the id and length of the key at a place.", params: Params.keyIndex,
                returns: .envelope(
                    Field("message", id, "The key's id.", \KeyEntry.id),
                    Field("length", .integer(example: 3), nil, \.length)),
                errors: lookupErrors
            ) { card, index in try card.keyEntry(at: index) },
            card(
                "checkAvailableVolForNewKey", "Fails unless a key of this size would fit.", params: Params.keySize,
                returns: .done, errors: Self.macErrors
            ) { card, size in try card.checkRoom(forKeyOfSize: size) },
        ]
    }

    private var keychainChanges: [Operation] {
        let keysLeft = Shape<Int>.number("The keys that are left.", example: 0)
        return [
            card(
                "addKeyIntoKeyChain", "Stores a key.", params: Params.newKey(example: "C0FFEE"),
                returns: .bytes(32, "The key's id.", example: TonExamples.keyID),
                errors: Self.macErrors + [.alreadyExists]
            ) { card, key in try card.addKey(key) },
            card(
                "changeKeyInKeyChain", "Overwrites a key with one of the same length. Adding, then deleting, is safer.",
                params: Params.newKey(example: "FACADE"), Params.keyID("oldKeyHmac", "The id of the key to replace."),
                returns: .bytes(32, "The new key's id.", example: TonExamples.changedKeyID),
                errors: lookupErrors + [.alreadyExists]
            ) { card, key, oldID in try card.changeKey(oldID, to: key) },
            card(
                "deleteKeyFromKeyChain", "Deletes a key.", params: Params.keyID(), returns: keysLeft,
                errors: lookupErrors
            ) {
                card, id in try card.deleteKey(id)
            },
            card(
                "finishDeleteKeyFromKeyChainAfterInterruption",
                "Finishes an interrupted delete, which other keychain methods do by themselves.",
                params: Params.keyID("keyHmac", "Ignored: the card knows which key it was deleting.").optional,
                returns: keysLeft, errors: Self.macErrors
            ) { card, _ in try card.finishDelete() },
            card(
                "getDeleteKeyChunkNumOfPackets", "During a delete: the bytes that move, divided by 128.",
                returns: .number("One less than the commands that it takes.", example: 0), errors: Self.macErrors
            ) { try $0.deleteByteMoves() },
            card(
                "getDeleteKeyRecordNumOfPackets", "During a delete: the keys that move, divided by 12.",
                returns: .number("One less than the commands that it takes.", example: 0), errors: Self.macErrors
            ) { try $0.deleteRecordMoves() },
            card("resetKeyChain", "Erases all keys for good.", naming: .guarded, returns: .done, errors: Self.macErrors)
            {
                try $0.resetKeychain()
            },
        ]
    }
}
