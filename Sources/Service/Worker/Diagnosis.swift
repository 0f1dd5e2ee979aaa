import JSON
import LibCrypto
import Methods

/// Looks at everything that cardpipe depends on. It changes no card and none of the user's keys, and spends no try.
package struct Diagnosis {
    private let configuration: Configuration
    private let host: LocalHost

    package init(_ configuration: Configuration) {
        self.configuration = configuration
        host = LocalHost(configuration)
    }

    package func findings() -> [Finding] {
        defer { host.shutdown.drain() }
        let libraries = Finding(.ok, "libraries", libraryVersion)
        return [libraries] + readers + applications.flatMap { $0.findings } + [home]
    }

    private var applications: [any Application] { host.worker.read(\.applications) }

    private var readers: [Finding] {
        let answer = host.call("reader.list")
        guard let readers = answer["result"]?["readers"]?.array else { return [failure("pcscd", answer)] }
        let service = Finding(
            .ok, "pcscd", configuration.simulation == nil ? "running, and lets this user in" : "simulated")
        let none = Finding(
            .fail, "readers",
            "None is connected. Plug one in and install libccid. "
                + "If the kernel's pn533 driver claims an NFC reader, unload it.")
        guard !readers.isEmpty else { return [service, none] }
        // A laptop's modem lists its SIM as a reader that never works. That is no fault while another card answers.
        let cards = readers.map(card)
        guard zip(readers, cards).contains(where: { $0["cardPresent"] == true && $1.first?.level == .ok }) else {
            return [service] + Array(cards.joined())
        }
        return [service] + cards.joined().map { $0.level == .ok ? $0 : Finding(.note, $0.subject, $0.text) }
    }

    private func card(on reader: JSON) -> [Finding] {
        let name = reader["name"]?.string ?? ""
        guard reader["mute"] != true else {
            return [
                Finding(.ok, name, "no card, or one that does not answer: an empty SAM slot, or a card upside down")
            ]
        }
        guard reader["cardPresent"] == true else { return [Finding(.ok, name, "no card")] }
        func call(_ method: String) -> JSON { host.call(method, ["reader": .string(name), "timeoutMs": 1000]) }
        let answer = call("card.identify")
        guard let kind = answer["result"]?["kind"]?.string else { return [failure(name, answer)] }
        let applications = (answer["result"]?["applications"]?.array ?? []).compactMap(\.string)
        let owner = configuration.applications.first { $0.sharedKind ?? $0.name == kind }
        let card = owner?.describeCard(with: applications) ?? "\(kind) card"
        let advice = configuration.applications.filter { applications.contains($0.name) }.flatMap {
            $0.adviceForCard { call($0)["result"] }
        }
        return [Finding(.ok, name, "\(card), ATR \(reader["atr"]?.string ?? "")")]
            + advice.map { Finding(.note, name, $0) }
    }

    private var home: Finding {
        if let problem = applications.lazy.compactMap({ $0.homeProblem }).first {
            return Finding(.fail, "home", problem)
        }
        guard case .folder(let path) = configuration.home else { return Finding(.ok, "home", "in memory") }
        return Finding(.ok, "home", path.description)
    }

    private func failure(_ subject: String, _ answer: JSON) -> Finding {
        Finding(.fail, subject, answer["error"]?["message"]?.string ?? "")
    }
}
