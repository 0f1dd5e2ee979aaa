// The static runtimes mention two functions that glibc 2.34 lacks in the version that they were built against. With
// these definitions the linker does not take them from glibc, so the binary loads on RHEL 9 and Ubuntu 22.04.

/// For libstdc++'s `random_device`.
@_cdecl("arc4random")
public func randomWord() -> UInt32 { .random(in: .min ... .max) }

/// For Swift's wrapper of `hypot`.
@_cdecl("hypotf")
public func hypotenuse(_ x: Float, _ y: Float) -> Float {
    Float((Double(x) * Double(x) + Double(y) * Double(y)).squareRoot())
}
