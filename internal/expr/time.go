package expr

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/times"
)

// timeReader reads values as times, the way that the input spells them. It is immutable.
type timeReader struct {
	zone *time.Location
	// second, if there is one, is tried on what first cannot read.
	first, second times.Parser
	hasSecond     bool
}

func newTimeReader(o Options) *timeReader {
	r := &timeReader{zone: cmp.Or(o.Zone, time.UTC)}
	automatic, _ := times.NewParser("", r.zone) // only a format can be wrong
	r.first = *automatic
	if o.Times != nil {
		automatic, _ = o.Times.WithFormat("")
		r.first = *automatic
		r.second, r.hasSecond = *o.Times, true
		// A fit with strftime is no chance, and 202603140830 must not be taken for milliseconds.
		// Any number fits a Unix format, those of fields in other units too.
		if o.Times.IsStrftime() {
			r.first, r.second = r.second, r.first
		}
	}
	return r
}

// timesOf returns the way to read an operand as a time. The field of an input's time goes by that input's format and zone first.
func (c *compiler) timesOf(arg operand) *timeReader {
	own := c.orderOf(arg.node).own
	if own == nil {
		return c.times
	}
	return &timeReader{zone: own.zone, first: own.first, second: c.times.first, hasSecond: true}
}

func (r *timeReader) try(v record.Value) (record.Instant, bool) {
	t, ok := r.first.Try(v)
	if !ok && r.hasSecond {
		return r.second.Try(v)
	}
	return t, ok
}

// why says why v is no time.
func (r *timeReader) why(v record.Value) error {
	if r.hasSecond {
		if _, err := r.second.Parse(v); hasSeveralReadings(err) {
			return err
		}
	}
	_, err := r.first.Parse(v)
	return err
}

// hasSeveralReadings reports whether err is about text that does spell a time, but does not say which.
func hasSeveralReadings(err error) bool {
	return errors.Is(err, times.ErrAmbiguous) || errors.Is(err, times.ErrNoYear)
}

// readUnlessBlank is read for the time functions, to which empty text is null.
func (r *timeReader) readUnlessBlank(e *Env, v record.Value) (record.Instant, bool) {
	t, ok := r.try(v)
	if !ok && !isBlank(v) {
		e.Fail(r.why(v))
	}
	return t, ok
}

// read returns the time that v is or spells. If there is none it fails, unless v is null.
func (r *timeReader) read(e *Env, v record.Value) (record.Instant, bool) {
	t, ok := r.try(v)
	if !ok && !v.IsNull() {
		e.Fail(r.why(v))
	}
	return t, ok
}

// plus is + on values that are not null, and not both numbers.
func (r *timeReader) plus(e *Env, a, b record.Value) record.Value {
	if b.Kind() == record.Time {
		a, b = b, a
	}
	if a.Kind() == record.Time {
		return e.later(a, e.number(b))
	}
	for _, v := range [...]record.Value{a, b} {
		if _, ok := spelledNumber(v); ok || v.Kind() != record.Text {
			continue
		}
		_, err := record.ToNumber(v)
		if _, isTime := r.try(v); isTime {
			return e.Fail(fmt.Errorf("%w; to add seconds to it, write time(x) + seconds; to join text, concat(a, b)", err))
		}
		return e.Fail(fmt.Errorf("%w; to join text, write concat(a, b)", err))
	}
	return e.calculate(record.Add, a, b)
}

// minus is - on values that are not null, and not both numbers.
func (r *timeReader) minus(e *Env, a, b record.Value) record.Value {
	a, b = r.numberOrTime(e, a), r.numberOrTime(e, b)
	switch {
	case a.IsNull() || b.IsNull():
		return record.NullValue()
	case b.Kind() == record.Time:
		t, ok := r.read(e, a)
		if !ok {
			return record.NullValue()
		}
		return e.result(record.Subtract(record.Decimal(int64(t), -9), record.Decimal(int64(b.Instant()), -9)))
	case a.Kind() == record.Time:
		return e.later(a, record.Negate(b))
	}
	return e.result(record.Subtract(a, b))
}

func (r *timeReader) numberOrTime(e *Env, v record.Value) record.Value {
	if v.Kind() == record.Time {
		return v
	}
	if n, ok := spelledNumber(v); ok {
		return n
	}
	if t, ok := r.try(v); ok {
		return record.TimeOf(t)
	}
	if v.Kind() != record.Text {
		return e.wrongKind(v, "a number or a time")
	}
	if err := r.why(v); hasSeveralReadings(err) {
		return e.Fail(err)
	}
	_, err := record.ToNumber(v)
	return e.Fail(fmt.Errorf("%w; nor is it a time", err))
}

// later returns the time that is some seconds after t. seconds is a number or null.
func (e *Env) later(t, seconds record.Value) record.Value {
	const beyondAnySpan = 1e11
	if seconds.IsNull() {
		return seconds
	}
	// Whole seconds go apart, since nanoseconds in 64 bits span only half of the range of times.
	if whole, ok := seconds.Scaled(0); ok && -beyondAnySpan < whole && whole < beyondAnySpan {
		fraction, _ := record.Subtract(seconds, record.Int(whole)) // less than one
		nanos, _ := fraction.Scaled(9)
		if moved, ok := record.InstantOf(time.Unix(whole, nanos).Add(time.Duration(t.Instant()))); ok {
			return t.MovedTo(moved)
		}
	}
	return e.Fail(fmt.Errorf("%s plus %s seconds %w", record.Describe(t), record.Describe(seconds), times.ErrRange))
}

// maxCachedZones bounds the zones that an Env keeps for names that come from records.
const maxCachedZones = 1000

// zone compiles an optional argument. The result gives nil for null, and on failure.
func (c *compiler) zone(args []operand, i int) func(*Env) *time.Location {
	zone := c.times.zone
	if i < len(args) {
		name := args[i].eval
		if !args[i].constant {
			return func(e *Env) *time.Location { return e.zone(name(e)) }
		}
		c.check(args[i], func(e *Env, v record.Value) { zone = e.zone(v) })
	}
	return func(*Env) *time.Location { return zone }
}

func (e *Env) zone(v record.Value) *time.Location {
	name, ok := e.text(v)
	if !ok {
		return nil
	}
	if zone := e.zones[name]; zone != nil {
		return zone
	}
	name = strings.Clone(name)
	zone, err := times.LoadZone(name)
	if err != nil {
		e.Fail(err)
		return nil
	}
	if e.zones == nil || len(e.zones) >= maxCachedZones {
		e.zones = map[string]*time.Location{}
	}
	e.zones[name] = zone
	return zone
}

// clockZone is zone for a function that shows a time on some clock, and so cannot do without one.
func (c *compiler) clockZone(args []operand, i int) func(*Env) *time.Location {
	if i >= len(args) && c.times.zone == times.Unsettled {
		c.refuse(args[0].node, `the inputs' zones differ, so name one as the last argument, as in hour(t, "Europe/Berlin")`)
	}
	return c.zone(args, i)
}

// wallClock compiles the first argument, as the clocks show it in the zone that may be at zoneAt.
func (c *compiler) wallClock(args []operand, zoneAt int) func(*Env) (time.Time, bool) {
	r, x, zoneOf := c.timesOf(args[0]), args[0].eval, c.clockZone(args, zoneAt)
	return func(e *Env) (time.Time, bool) {
		t, ok := r.readUnlessBlank(e, x(e))
		if zone := zoneOf(e); ok && zone != nil {
			return t.UTC().In(zone), true
		}
		return time.Time{}, false
	}
}

func timePart(part func(time.Time) int) builder {
	return func(c *compiler, args []operand) Eval {
		clock := c.wallClock(args, 1)
		return func(e *Env) record.Value {
			if t, ok := clock(e); ok {
				return record.Int(int64(part(t)))
			}
			return record.NullValue()
		}
	}
}

func buildUnix(c *compiler, args []operand) Eval {
	r, x := c.timesOf(args[0]), args[0].eval
	return func(e *Env) record.Value {
		if t, ok := r.readUnlessBlank(e, x(e)); ok {
			return record.Decimal(int64(t), -9)
		}
		return record.NullValue()
	}
}

func buildFormatTime(c *compiler, args []operand) Eval {
	var formatter times.Formatter
	if format, ok := c.constantText(args[1], "a time format"); ok {
		var err error
		if formatter, err = times.NewFormatter(format); err != nil {
			c.report(args[1].node, err)
		}
	}
	clock := c.wallClock(args, 2)
	return func(e *Env) record.Value {
		t, ok := clock(e)
		if !ok {
			return record.NullValue()
		}
		start := len(e.draft)
		e.draft = formatter.Append(e.draft, t)
		return e.finish(start, record.Text)
	}
}

func buildTime(c *compiler, args []operand) Eval {
	r, x, zoneAt, guarded := c.timesOf(args[0]), args[0].eval, 2, c.guarded
	if len(args) == 2 && isZoneName(args[1].value) {
		zoneAt = 1
	} else if len(args) > 1 {
		r = c.timeFormat(args[1])
	}
	zoneOf := c.zone(args, zoneAt)
	return func(e *Env) record.Value {
		v, zone := x(e), zoneOf(e)
		if isBlank(v) || zone == nil {
			return record.NullValue()
		}
		reader := r
		if zone != r.zone {
			reader = &timeReader{zone, r.first.In(zone), r.second.In(zone), r.hasSecond}
		}
		if t, ok := reader.try(v); ok {
			return record.TimeOf(t)
		}
		// Null for a date with two readings would quietly lose the first twelve days of each month.
		if err := reader.why(v); !guarded || hasSeveralReadings(err) {
			return e.Fail(err)
		}
		return record.NullValue()
	}
}

func isZoneName(v record.Value) bool {
	if v.Kind() != record.Text || v.Str() == "" {
		return false
	}
	_, err := times.LoadZone(v.Str())
	return err == nil
}

// timeFormat returns a reader of one format. The empty format is the input's way.
func (c *compiler) timeFormat(arg operand) *timeReader {
	format, _ := c.constantText(arg, "a time format")
	if format == "" {
		return c.times
	}
	p, err := c.times.first.WithFormat(format)
	if err == nil && p.LacksYear() {
		err = fmt.Errorf("the time format %q %w", format, times.ErrNoYear)
	}
	if err != nil {
		c.report(arg.node, err)
		return c.times
	}
	return &timeReader{zone: c.times.zone, first: *p}
}

// TimeReader returns the time that a value is or spells.
type TimeReader func(record.Value) (record.Instant, error)

// TimeReader returns the way in which the time functions read their argument.
func (o Options) TimeReader() TimeReader {
	r := newTimeReader(o)
	return func(v record.Value) (record.Instant, error) {
		if t, ok := r.try(v); ok {
			return t, nil
		}
		return 0, r.why(v)
	}
}
