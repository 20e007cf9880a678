package agg

import (
	"errors"

	"github.com/riffle/riffle/internal/extension"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// Custom returns an accumulator of a user's aggregate, whose argument is the site's Checked.
func Custom(site *extension.Site) Accumulator { return &customPartials{site: site} }

// A custom partial is stored as one of these, and then the user's bytes or the cause, after their size.
const (
	noValues byte = iota
	someValues
	failed
)

type customPartial struct {
	partial extension.Partial
	// cause is why the group has no result. Of several, it is the smallest.
	cause string
}

func (c *customPartial) fail(err error) {
	if err != nil && (c.cause == "" || err.Error() < c.cause) {
		c.partial, c.cause = nil, err.Error()
	}
}

// customPartials holds a user's partials. A record that they cannot take was rejected when it was
// pushed, so a failure here is the whole group's, and rejects its row.
type customPartials struct {
	partials[customPartial]
	site *extension.Site
}

// change applies an edit to a group's partial. The size of that is unknown, so it is taken to keep all that it is given.
func (c *customPartials) change(group, givenBytes int, edit func(extension.Partial) error) {
	const partialBytes, valueBytes = 128, 16
	at := &c.At[group]
	if at.cause != "" {
		return
	}
	if at.partial == nil {
		at.partial, c.ExtraBytes = c.site.NewPartial(), c.ExtraBytes+partialBytes
	}
	c.ExtraBytes += givenBytes + valueBytes
	at.fail(edit(at.partial))
}

func (c *customPartials) Cells(offset int) (Cells, int) { return newNumberedCells(c, offset) }

func (c *customPartials) Add(groups []uint32, args, seconds []record.Value) {
	addEach(groups, args, seconds, c.add)
}

func (c *customPartials) add(group int, v, _ record.Value) {
	c.change(group, len(v.Str()), func(p extension.Partial) error { return p.Add(c.site.With(v.Str())) })
}

func (c *customPartials) Append(dst []byte, group int) []byte {
	at := &c.At[group]
	if at.partial != nil {
		encoded, err := at.partial.Encode()
		at.fail(err)
		if err == nil {
			return state.AppendSized(append(dst, someValues), encoded)
		}
	}
	if at.cause != "" {
		return state.AppendSized(append(dst, failed), []byte(at.cause))
	}
	return state.AppendSized(append(dst, noValues), nil)
}

func (c *customPartials) Merge(group int, src []byte) []byte {
	stored, rest := state.CutSized(src[1:])
	switch src[0] {
	case someValues:
		c.change(group, len(stored), func(p extension.Partial) error { return p.Merge(stored) })
	case failed:
		c.At[group].fail(errors.New(string(stored)))
	}
	return rest
}

func (c *customPartials) Result(group int) (record.Value, error) {
	switch at := &c.At[group]; {
	case at.cause != "":
		return record.NullValue(), errors.New(at.cause)
	case at.partial == nil:
		return record.NullValue(), nil
	default:
		encoded, err := at.partial.Result()
		if err != nil {
			return record.NullValue(), err
		}
		v, _ := record.Decode(record.Borrow(encoded))
		return v, nil
	}
}
