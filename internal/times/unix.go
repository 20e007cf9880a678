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

// String returns the unit's format.
func (u unit) String() string { return [...]string{"", "unix_ns", "unix_us", "unix_ms", "unix"}[u] }

func unitNamed(format string) unit {
	for u := nanoseconds; u <= seconds; u++ {
		if u.String() == format {
			return u
		}
	}
	return byMagnitude
}

// unitOf returns what a number of that magnitude counts, or byMagnitude if it is too small to tell.
// Each unit starts in March 1973, and leaves the range long before the next one starts.
func unitOf(n record.Value) unit {
	switch whole, fits := n.Scaled(0); {
	case n.Sign() < 0 || fits && whole < 1e8:
		return byMagnitude
	case !fits || whole >= 1e17:
		return nanoseconds
	case whole >= 1e14:
		return microseconds
	case whole >= 1e11:
		return milliseconds
	}
	return seconds
}

func (u unit) read(n record.Value) (record.Instant, error) {
	if u == byMagnitude {
		if u = unitOf(n); u == byMagnitude {
			return 0, errNoMatch
		}
	}
	nanos, fits := n.Scaled(3 * int(u-nanoseconds))
	if !fits {
		return 0, ErrRange
	}
	return instantOf(time.Unix(0, nanos))
}
