import Glibc

/// The date in UTC, as YYYYMMDD.
package func todayAsNumber() -> Int {
    var now = time(nil)
    var parts = tm()
    gmtime_r(&now, &parts)
    return Int(parts.tm_year + 1900) * 10_000 + Int(parts.tm_mon + 1) * 100 + Int(parts.tm_mday)
}

package func unixTime() -> Int { time(nil) }
