import JSON
import Posix
import Worker

extension LocalHost {
    /// A call for a person who is at another program, such as ssh or age. A security key is its own reader, so where
    /// there is none, this asks for one and waits as for a tap.
    ///
    /// - Parameter askForPIN: is given the question, and returns nil to give up.
    func callWithUser(
        _ method: String, _ params: JSONObject, waitingMilliseconds timeout: Int, while isWanted: () -> Bool,
        tell: (String) -> Void, askForPIN: (String) -> String?
    ) -> JSON {
        func follow(_ notification: JSON) {
            guard let params = notification["params"], let message = params["message"]?.string else { return }
            guard notification["method"] == "pin.requested" else { return tell(message) }
            let pin = askForPIN(message).map(JSON.string)
            notify(pin == nil ? "$/cancelRequest" : "pin.provide", ["id": params["id"], "pin": pin])
        }
        var deadline: Instant?
        while true {
            let answer = withoutActuallyEscaping(isWanted) {
                call(method, .object(params.merging(["timeoutMs": JSON(timeout)])), onNotification: follow, while: $0)
            }
            let error = answer["error"]?["data"]
            // On some systems, plugging a key in restarts pcscd.
            let isAbsent = error?["kind"] == "noReader" || (deadline != nil && error?["kind"] == "noService")
            guard isAbsent, error?["outcome"] == "notDone" else { return answer }
            if deadline == nil { tell("Plug in your security key or card reader.") }
            let end = deadline ?? .now + .milliseconds(timeout)
            deadline = end
            sleep(for: .milliseconds(100))
            guard isWanted(), .now < end else { return answer }
        }
    }
}
