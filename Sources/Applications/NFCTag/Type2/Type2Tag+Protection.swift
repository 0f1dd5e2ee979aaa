import SmartCard

/// A new password, or none, on its way to a tag. It outlives a removal.
package final class PasswordChange {
    package let password: [UInt8]?
    /// Nil keeps what the tag has.
    fileprivate var protectsReading: Bool?
    /// A password and no new one ask for a removal. On an open tag, they were most likely meant to set one.
    fileprivate var expectsPassword: Bool
    /// Whether the tag has accepted the new password, and so may be protected by it.
    fileprivate var isProved = false

    package init(from old: [UInt8]?, to password: [UInt8]?, protectsReading: Bool?) {
        expectsPassword = old != nil && password == nil
        self.password = password
        self.protectsReading = protectsReading
    }
}

/// The message that a tag had when its locking began.
private final class Locking {
    let message: [UInt8]

    init(message: [UInt8]) { self.message = message }
}

extension Type2Tag {
    private static let factoryPassword: [UInt8] = [0xFF, 0xFF, 0xFF, 0xFF]
    private static let noProtectedPage = 0xFF

    /// Each step only sets bits, so it can be repeated. The static locks come last, since they freeze the container.
    func makeReadOnly() throws {
        let chip = try identifiedChip(for: "Making a tag read-only")
        try unlock()
        guard let message = try dataArea()?.message() else {
            throw CardError(.wrongState(.unformatted), "The tag is not formatted for NDEF, and would stay so for good.")
        }
        // A damaged message would stay too.
        _ = try Record.decode(message: message)
        let locking = device.link.connection.perCard.note { Locking(message: message) }
        guard locking.message == message else {
            throw FinalInterruption(.removal, reason: "It has been given another message since, which was not locked.")
        }
        if let page = chip.configurationPage, !device.isAuthenticated,
            try configuration()?.firstProtectedPage ?? 0 <= page + 1
        {
            throw CardError.needsPassword
        }
        try setBits([0x00, 0x00, 0x00, 0x0F], in: Self.containerPage)
        if let locks = chip.allLocks { try setBits(locks, in: chip.endOfData) }
        // NXP's chips ignore this page's first two bytes. Clones store them, and one is the check byte of their UID.
        try setBits(memory.read(Self.lockPage).prefix(2) + [0xFF, 0xFF], in: Self.lockPage)
        // Anyone could otherwise still hide the message behind a password.
        if let page = chip.configurationPage, var configuration = try configuration(), !configuration.isFrozen {
            configuration.freeze()
            try keep(configuration.second, in: page + 1)
            try device.link.reset()
        }
    }

    /// The protection is off while the password's page is written, and comes on only once the tag has accepted the new
    /// one. So no tear can leave it locked by a password that nobody knows.
    func changePassword(_ job: PasswordChange) throws {
        let chip = try identifiedChip(for: "A password")
        guard let page = chip.configurationPage else { throw CardError.noPassword }
        try unlock(with: job.isProved ? job.password : nil)
        guard var configuration = try configuration(),
            device.isAuthenticated || configuration.firstProtectedPage >= chip.pageCount
        else { throw CardError.needsPassword }
        guard !configuration.isFrozen else {
            throw CardError(
                .wrongState(.readOnly), "The tag's configuration is locked for good, so its protection cannot change.")
        }
        guard !job.expectsPassword || configuration.firstProtectedPage < chip.pageCount else {
            throw CardError(
                .badParam("newPassword"), "The tag has no password to remove. To set one, pass newPassword.")
        }
        job.expectsPassword = false
        job.protectsReading = job.protectsReading ?? (device.isAuthenticated && configuration.protectsReading)
        device.link.advice = "The tag may be without a password now. Call again, with the old one and then the new."

        // On a tag that was lifted while it was open, anyone may have set another password since.
        if !job.isProved || !device.isAuthenticated {
            configuration.firstProtectedPage = Self.noProtectedPage
            try keep(configuration.first, in: page)
            try memory.writeBlind(job.password ?? Self.factoryPassword, to: page + Type2Configuration.passwordOffset)
            device.expect(job.password ?? Self.factoryPassword)
            try device.link.reset()
            if let password = job.password { try prove(password) }
            job.isProved = job.password != nil
        }
        configuration.setProtection(ofReading: job.password != nil && job.protectsReading == true)
        try keep(configuration.second, in: page + 1)
        guard job.password != nil else { return }
        // From the lock bits on, with which anyone could otherwise make the tag read-only.
        configuration.firstProtectedPage = Self.lockPage
        try keep(configuration.first, in: page)
        // A tag heeds its configuration from its next activation on.
        try device.link.reset()
    }

    private func prove(_ password: [UInt8]) throws {
        do {
            try device.authenticate(password)
        } catch is CardError {
            throw CardError(.declined, "The tag did not accept its new password, so it was left without one.")
        }
    }

    private func identifiedChip(for purpose: String) throws -> Type2Chip {
        guard device.link.frames != nil else { throw CardError.needsRawFrames(for: purpose) }
        guard let chip = device.chip else {
            throw CardError(.unavailable, "\(purpose) takes an NTAG213, 215 or 216 or an Ultralight, and this is none.")
        }
        return chip
    }

    private func keep(_ content: [UInt8], in page: Int) throws {
        try memory.write(content, to: page)
        try memory.readBack()
    }

    private func setBits(_ bits: [UInt8], in page: Int) throws {
        func areSet() throws -> Bool { zip(try memory.read(page), bits).allSatisfy { $0 & $1 == $1 } }
        guard try !areSet() else { return }
        try memory.writeBlind(bits, to: page)
        guard try areSet() else {
            throw CardError(.declined, "The lock bits in page \(page) are frozen, so the tag is only partly locked.")
        }
    }
}
