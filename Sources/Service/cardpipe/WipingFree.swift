import CLinux
import Posix

/// Wipes every block of memory as it is freed. The linker sends all calls of `free` here (`--wrap=free`).
///
/// A PIN or a key passes through strings and arrays that Swift copies as it likes, so wiping them one by one would
/// miss some. With the runtime linked statically, this reaches every copy on the heap.
@_cdecl("__wrap_free")
public func wipingFree(_ block: UnsafeMutableRawPointer?) {
    if let block { wipe(block: block) }
    __real_free(block)
}
