/// What a request for a reader itself may do, on that reader's thread.
package struct ReaderHandle {
    package struct Info: Sendable {
        package let name: String
        package let vendor: String?
        package let maxAPDULength: Int?
        package let features: [ReaderFeatures.Feature]
    }

    private let port: ReaderPort

    package init(port: ReaderPort) { self.port = port }

    package func info() throws -> Info {
        let connection = try port.readerConnection()
        let features = ReaderFeatures(of: connection)
        return Info(
            name: port.reader, vendor: connection.vendor, maxAPDULength: port.maxAPDULength(given: features),
            features: features.all)
    }

    /// A nil code is the reader's escape.
    package func control(code: Int?, _ data: [UInt8]) throws -> [UInt8] {
        let control = ReaderControl(try port.readerConnection())
        guard let code else { return try control.escape(data) }
        return try control.send(code: code, data)
    }

    package func signal(beep: Bool, led: ReaderControl.LED?) throws {
        try ReaderControl(port.readerConnection())
            .signal(readerName: port.reader, beep: beep, led: led, asAPDU: port.sendToReader)
    }
}
