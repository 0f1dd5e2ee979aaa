import JSONRPC
import Posix
import Store

Process.reserveStandardDescriptors()
Process.forbidCoreDumps()
Process.surviveFailedWrites()

do {
    Process.exit(try Invocation(arguments: Process.arguments).command().run())
} catch let error as UsageError {
    Log.write("\(error.message) See cardpipe --help.")
    Process.exit(2)
} catch let error as RPCError {
    Log.write(error.message)
    Process.exit(2)
} catch let error as StoreError {
    Log.write(error.message)
    Process.exit(6)
} catch {
    Log.write("\(error)")
    Process.exit(1)
}
