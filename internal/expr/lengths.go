package expr

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/times"
	"github.com/riffle/riffle/internal/windows"
)

var (
	clockDuration = regexp.MustCompile(`^(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)$`)
	isoDuration   = regexp.MustCompile(`^P(\d+[WD])?(?:T((?:[\d.]+[HMS])+))?$`)
)

// parseDuration reads a length as a job writes it, as 01:30:00 or as PT1H30M, with any minus before it.
func parseDuration(s string) (time.Duration, bool) {
	s, negative := strings.CutPrefix(strings.TrimSpace(s), "-")
	if strings.HasPrefix(s, "P") {
		s = strings.ToLower(isoDuration.ReplaceAllString(s, "$1$2"))
	} else if strings.Contains(s, ":") {
		s = clockDuration.ReplaceAllString(s, "${1}h${2}m${3}s")
	}
	length, err := windows.ParseLength(s)
	if negative {
		length.Duration = -length.Duration
	}
	return length.Duration, err == nil && length.Months == 0
}

func buildDuration(c *compiler, args []operand) Eval {
	unreadable := c.unreadable(func(v record.Value) error {
		return fmt.Errorf("%s is not a duration of up to 100 years, such as 250ms, 1h30m, 7d, 01:30:00 or PT1H30M; months have no one length", record.Describe(v))
	})
	return onText(args[0].eval, func(e *Env, s string) record.Value {
		if d, ok := parseDuration(s); ok {
			return record.Decimal(int64(d), -9)
		}
		return unreadable(e, record.TextOf(s))
	})
}

// windowSize returns a constant argument that is the size of some windows.
func (c *compiler) windowSize(arg operand) (size windows.Length) {
	text, ok := c.constantText(arg, `the size, as in truncate(ts, "15m"),`)
	if !ok {
		return size
	}
	size, err := windows.ParseLength(text)
	if err == nil {
		_, err = windows.NewTumbling(size, nil)
	}
	if err != nil {
		c.report(arg.node, err)
	}
	return size
}

func buildTruncate(c *compiler, args []operand) Eval {
	r, x, size, zoneOf := c.timesOf(args[0]), args[0].eval, c.windowSize(args[1]), c.clockZone(args, 2)
	return func(e *Env) record.Value {
		v := x(e)
		t, ok := r.readUnlessBlank(e, v)
		zone := zoneOf(e)
		if !ok || zone == nil {
			return record.NullValue()
		}
		if start, ok := windows.Truncate(t, size, zone); ok {
			return start
		}
		return e.Fail(fmt.Errorf("the window of %s %w", record.Describe(v), times.ErrRange))
	}
}
