import Posix

Process.reserveStandardDescriptors()
Process.forbidCoreDumps()
Process.surviveFailedWrites()

Process.exit { try Invocation(arguments: Process.arguments).command().run() }
