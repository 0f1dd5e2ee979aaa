import Glibc

/// The date in UTC, as YYYYMMDD.
package func todayAsNumber() -> Int {
    var now = time(nil)
    var parts = tm()
    gmtime_r(&now, &parts)
    return Int(parts.tm_year + 1900) * 10_000 + Int(parts.tm_mon + 1) * 100 + Int(parts.tm_mday)
}

package func unixTime() -> Int { time(nil) }

/// A date and a time of day in Unix seconds. Nil if a part is out of its range.
package func unixTime(year: Int, month: Int, day: Int, hour: Int, minute: Int, second: Int, isUTC: Bool) -> Int? {
    guard (1970...9999).contains(year), (1...12).contains(month), (1...31).contains(day), (0...23).contains(hour),
        (0...59).contains(minute), (0...60).contains(second)
    else { return nil }
    var parts = tm()
    parts.tm_year = Int32(year - 1900)
    parts.tm_mon = Int32(month - 1)
    parts.tm_mday = Int32(day)
    parts.tm_hour = Int32(hour)
    parts.tm_min = Int32(minute)
    parts.tm_sec = Int32(second)
    // The zone's rules decide on summer time.
    parts.tm_isdst = -1
    return isUTC ? timegm(&parts) : mktime(&parts)
}
