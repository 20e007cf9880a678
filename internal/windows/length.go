package windows

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	day  = 24 * time.Hour
	week = 7 * day
	// maxLength keeps sums of times and lengths far from overflow.
	maxLength = 100 * 366 * day
)

// Length is a stretch of time as a job writes it: a duration, or some calendar months.
type Length struct {
	Duration time.Duration `msgpack:"duration"`
	Months   int           `msgpack:"months"`
	// Weeks is set if it was written in weeks, which start on Monday.
	Weeks bool `msgpack:"weeks"`
}

var calendarUnit = regexp.MustCompile(`^(\d{1,5})(mo|w|d)(.*)$`)

// ParseLength reads 500ms, 10s, 1m, 1h30m, 7d, 1d12h, 1w or 3mo.
func ParseLength(s string) (Length, error) {
	bad := fmt.Errorf("%q is not a length of time; write it as 500ms, 30s, 5m, 1h, 1d, 1w or 1mo", s)
	var length Length
	rest := strings.ReplaceAll(s, " ", "")
	if m := calendarUnit.FindStringSubmatch(rest); m != nil {
		n, _ := strconv.Atoi(m[1])
		days := n * map[string]int{"d": 1, "w": 7, "mo": 31}[m[2]]
		switch {
		case days > int(maxLength/day):
			return Length{}, fmt.Errorf("%s is longer than the limit of 100 years", s)
		case m[2] == "mo" && m[3] != "":
			return Length{}, bad
		case m[2] == "mo":
			return Length{Months: n}, nil
		}
		length = Length{Duration: time.Duration(days) * day, Weeks: m[2] == "w" && m[3] == ""}
		if rest = m[3]; rest == "" {
			return length, nil
		}
	}
	d, err := time.ParseDuration(rest)
	switch {
	case err != nil || d < 0:
		return Length{}, bad
	case d > maxLength-length.Duration:
		return Length{}, fmt.Errorf("%s is longer than the limit of 100 years", s)
	}
	length.Duration += d
	return length, nil
}

// ParseDuration reads a length that is not in months, and may have a sign.
func ParseDuration(s string) (time.Duration, error) {
	rest, negative := strings.CutPrefix(s, "-")
	length, err := ParseLength(rest)
	switch {
	case err != nil:
		return 0, err
	case length.Months > 0:
		return 0, fmt.Errorf("months differ in length, so write %s in days, such as 30d", s)
	case negative:
		return -length.Duration, nil
	}
	return length.Duration, nil
}

// IsZero reports whether the length is no time at all.
func (l Length) IsZero() bool { return l.Duration == 0 && l.Months == 0 }

func (l Length) String() string {
	switch {
	case l.Months > 0:
		return fmt.Sprintf("%dmo", l.Months)
	case l.Weeks:
		return fmt.Sprintf("%dw", l.Duration/week)
	}
	for _, unit := range []struct {
		size time.Duration
		name string
	}{{day, "d"}, {time.Hour, "h"}, {time.Minute, "m"}} {
		if l.Duration > 0 && l.Duration%unit.size == 0 {
			return fmt.Sprintf("%d%s", l.Duration/unit.size, unit.name)
		}
	}
	return l.Duration.String()
}

// Never is the duration of what does not happen.
const Never time.Duration = math.MaxInt64
