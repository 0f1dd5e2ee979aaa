import Crypto
import JSONRPC
import Posix
import Vault

/// Looks at everything that cardpipe depends on. It changes no card and none of the user's keys, and spends no try.
package struct Diagnosis {
    package struct Finding {
        package enum Level: String {
            case ok
            /// Only some features need it.
            case note
            case fail
        }

        package let level: Level
        package let subject: String
        /// For anything but `ok`, it says what to do.
        package let text: String
    }

    private let configuration: Configuration
    private let host: LocalHost

    package init(_ configuration: Configuration) {
        self.configuration = configuration
        host = LocalHost(configuration)
    }

    package func findings() -> [Finding] {
        defer { host.shutdown.drain() }
        return [Finding(level: .ok, subject: "libraries", text: "libpcsclite, \(libraryVersion)")] + readers + [
            tpm, pinentry, home,
        ]
    }

    private var readers: [Finding] {
        let answer = host.call("reader.list")
        guard let readers = answer["result"]?["readers"]?.array else { return [failure("pcscd", answer)] }
        let service = Finding(
            level: .ok, subject: "pcscd",
            text: configuration.simulation == nil ? "running, and lets this user in" : "simulated")
        let none = Finding(
            level: .fail, subject: "readers",
            text:
                "None is connected. Plug one in and install libccid. If the kernel's pn533 driver claims an NFC reader, unload it."
        )
        return [service] + (readers.isEmpty ? [none] : readers.map(card))
    }

    private func card(on reader: JSON) -> Finding {
        let name = reader["name"]?.string ?? ""
        guard reader["cardPresent"] == true else { return Finding(level: .ok, subject: name, text: "no card") }
        let answer = host.call("card.identify", ["reader": .string(name), "timeoutMs": 1000])
        guard let kind = answer["result"]?["kind"]?.string else { return failure(name, answer) }
        return Finding(level: .ok, subject: name, text: "\(kind) card, ATR \(reader["atr"]?.string ?? "")")
    }

    private var tpm: Finding {
        let reason = host.call("vault.status")["result"]?["reason"]?.string
        return Finding(
            level: reason == nil ? .ok : .note, subject: "TPM",
            text: reason.map { "\($0) New vault keys go into software." } ?? "usable")
    }

    private var pinentry: Finding {
        do {
            _ = try Pinentry {}
            return Finding(level: .ok, subject: "pinentry", text: "usable")
        } catch {
            return Finding(
                level: .note, subject: "pinentry",
                text: "\(RPCError(mapping: error).message) Only presence keys need it.")
        }
    }

    private var home: Finding {
        guard let home = configuration.home else { return Finding(level: .ok, subject: "home", text: "in memory") }
        for method in ["ton.getAllSerialNumbers", "vault.listKeys"] {
            let answer = host.call(method)
            if answer["error"] != nil { return failure("home", answer) }
        }
        let problem = [TonRecordFiles.folderName, KeyShelf.folderName].lazy.compactMap { try? home.folder($0).problem }
            .first
        return Finding(level: problem == nil ? .ok : .fail, subject: "home", text: problem ?? home.path ?? "")
    }

    private func failure(_ subject: String, _ answer: JSON) -> Finding {
        Finding(level: .fail, subject: subject, text: answer["error"]?["message"]?.string ?? "")
    }
}
