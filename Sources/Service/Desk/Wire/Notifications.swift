import JSON
import JSONRPC
import SmartCard

/// What the desk sends unasked.
package enum Notifications {
    struct TapRequest {
        let id: JSON
        let reason: TapReason
        let reader: String?
        var application: ApplicationName?
        var label = CardLabel()
        var busyReader: String?
        /// False for a touch that the card may not be waiting for.
        var isCertain = true

        var message: String {
            switch reason {
            case .noCard where busyReader != nil:
                "Another program is using the card that is there. Wait for it, close it, or use another reader."
            case .noCard: "Tap your card on the reader."
            case .removed: "The card left the reader. Tap it again and hold it still."
            case .wrongCard: "This is not the right card. Tap the right one."

            case .touch: isCertain ? "Touch your security key." : "If your security key blinks, touch it."
            }
        }
    }

    struct PINRequest {
        let id: JSON
        let message: String
        let question: PINQuestion
    }

    struct Progress {
        let done: Int
        let total: Int
        let stage: Stage
    }

    static let tapRequested = NotificationType<TapRequest>(
        "card.tapRequested", "A request must wait for a card, or for a touch of it.",
        Field("id", requestID, "The request that waits.", \.id),
        Field("reason", .anyCase, "Why it waits.", \.reason),
        Field("message", .text(example: "Tap your card on the reader."), "A prompt to show.", \.message),
        .optional("reader", .readerName, "The reader that was named, or that holds the card that is meant.", \.reader),
        .optional(
            "application", .text(example: "ton"), "What the card must have, as card.identify names it or its kind.",
            \.application?.id),
        .optional("serialNumber", .text(example: ""), "If one card is wanted.", inExample: false, \.label.serialNumber),
        .optional("uid", .hex(example: ""), "If one tag is wanted.", inExample: false, \.label.uid),
        .optional(
            "busyReader", .readerName, "If another program keeps a card that may be the one.", inExample: false,
            \.busyReader))

    static let tapped = NotificationType<(id: JSON, reader: String)>(
        "card.tapped", "A request that was told to wait has its card, or its touch.",
        Field("id", requestID, "The request that waited.", \.id), Field("reader", .readerName, nil, \.reader))

    static let progress = NotificationType<(token: JSON, value: Progress)>(
        "$/progress", "Long work has advanced. After a removal it may start again from zero.",
        Field("token", requestID, "The request's id.", \.token),
        Field(
            "value",
            .object(
                Field("done", .integer(example: 11), nil, \.done), Field("total", .integer(example: 44), nil, \.total),
                Field("message", .text(example: "Writing the key"), nil, \.stage.message),
                Field("stage", .text(example: "writingKey"), nil, \.stage.word)),
            "stage is readingPortrait, listingKeys, readingKey, writingKey, deletingKey, readingRecoveryData or writingRecoveryData.",
            \.value))

    static let pinRequested = NotificationType<PINRequest>(
        "pin.requested", "With --ask-pin host: a request needs a PIN, and waits for pin.provide or a cancel.",
        Field("id", requestID, "The request that waits.", \.id),
        Field(
            "message", .text(example: "Enter the PIN to sign with the key login."),
            "A prompt to show, as plain text. It may have several lines.", \.message),
        .optional("triesLeft", .integer(example: 3), "If the tries are counted and known.", \.question.triesLeft),
        Field("purpose", .anyCase, "What it is for. confirm asks for a new PIN a second time.", \.question.purpose),
        .optional("key", .text(example: "vault:login"), "As key.* names it.", \.question.key),
        .optional(
            "serialNumber", .text(example: ""), "Of the card, if that is known.", inExample: false,
            \.question.serialNumber))

    static let holdEnded = NotificationType<(reader: String, reason: Hold.End)>(
        "card.holdEnded", "A hold has ended without card.release, so other programs may have the card.",
        Field("reader", .readerName, nil, \.reader), Field("reason", .anyCase, nil, \.reason))

    static let readerAdded = aboutReader("reader.added", "A reader is there. Sent to subscribers.")
    static let readerRemoved = aboutReader("reader.removed", "A reader is gone, or pcscd is. Sent to subscribers.")
    static let cardRemoved = aboutReader("card.removed", "A card has left. Sent to subscribers.")

    static let cardInserted = NotificationType<(reader: String, atr: ATR)>(
        "card.inserted", "A card is on a reader. Sent to subscribers.",
        Field("reader", .readerName, nil, \.reader), Field("atr", .atr, nil, \.atr))

    package static var descriptions: [JSON] {
        [
            tapRequested.description, tapped.description, progress.description, readerAdded.description,
            readerRemoved.description, cardInserted.description, cardRemoved.description, pinRequested.description,
            holdEnded.description,
        ]
    }

    package static var requestID: Shape<JSON> { .json(["type": ["string", "number", "null"]], example: 1) }

    private static func aboutReader(_ name: String, _ summary: String) -> NotificationType<String> {
        NotificationType(name, summary, Field("reader", .readerName) { $0 })
    }
}
