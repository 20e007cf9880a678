package times

import (
	"time"

	"github.com/riffle/riffle/internal/record"
)

// unit is what a Unix number counts.
type unit uint8

const (
	byMagnitude unit = iota
	nanoseconds
	microseconds
	milliseconds
	seconds
)

func unitNamed(format string) unit {
	switch format {
	case "unix":
		return seconds
	case "unix_ms":
		return milliseconds
	case "unix_us":
		return microseconds
	case "unix_ns":
		return nanoseconds
	}
	return byMagnitude
}

func (u unit) read(n record.Value) (record.Instant, error) {
	if u == byMagnitude {
		// Each unit starts in March 1973, and leaves the range long before the next one starts.
		switch whole, fits := n.Scaled(0); {
		case n.Sign() < 0 || fits && whole < 1e8:
			return 0, errNoMatch
		case !fits || whole >= 1e17:
			u = nanoseconds
		case whole >= 1e14:
			u = microseconds
		case whole >= 1e11:
			u = milliseconds
		default:
			u = seconds
		}
	}
	nanos, fits := n.Scaled(3 * int(u-nanoseconds))
	if !fits {
		return 0, ErrRange
	}
	return instantOf(time.Unix(0, nanos))
}
