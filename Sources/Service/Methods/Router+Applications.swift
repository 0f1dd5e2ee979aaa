import Desk
import JSONRPC

/// The applications of a released worker. A new one takes a line here.
package let standardApplications: [any Application.Type] = [
    TonApplication.self,
    PassportApplication.self,
    VaultApplication.self, PIVApplication.self, OpenPGPApplication.self,
    OATHApplication.self, TagApplication.self,
]

extension Router {
    /// Adds the applications' methods, and those that work with any reader, card or application.
    package func add(_ applications: [any Application], servedBy readers: Readers, isAgePlugin: Bool = false) {
        let desk = readers.desk
        let cards = CardMethods(readers: readers, applications: applications.map { type(of: $0) })
        let tables = applications.map(Table.init)
        let keys = KeyMethods(readers: readers, applications: applications)
        add("reader.") { ReaderMethods.methods(readers, applications: applications.map { type(of: $0) }) }
        add("card.") { cards.methods }
        add("chain.") { [Chain.method(at: desk, operations: cards.steps + keys.steps + tables.flatMap(\.operations))] }
        add("pin.") { [desk.pins.method] }
        keys.add(to: self)
        if isAgePlugin { add("age.") { [keys.unwrap.method(at: desk)] } }
        for table in tables {
            let application = type(of: table.application)
            for prefix in ([application.name] + application.otherNamespaces).map({ $0 + "." }) {
                add(prefix) {
                    table.operations.filter { $0.declaration.name.hasPrefix(prefix) }.map { $0.method(at: desk) }
                }
            }
        }
    }
}

/// An application's operations, which its own methods and `chain.run` share.
private final class Table {
    let application: any Application
    lazy var operations = application.operations

    init(_ application: any Application) { self.application = application }
}
