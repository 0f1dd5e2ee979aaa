import JSONRPC
import Posix
import Store

extension Process {
    /// Ends with the status that `command` returns, or with the message and the status of its error.
    static func exit(after command: () throws -> Int32) -> Never {
        do {
            exit(try command())
        } catch let error as UsageError {
            Log.write("\(error.message) See cardpipe --help.")
            exit(2)
        } catch let error as RPCError {
            Log.write(error.message)
            exit(2)
        } catch let error as StoreError {
            Log.write(error.message)
            exit(6)
        } catch {
            Log.write("\(error)")
            exit(1)
        }
    }
}
