package reducers

import (
	"errors"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/extension"
	"github.com/riffle/riffle/internal/record"
)

// AddCustom adds a call of a user's aggregate.
func (b *Builder) AddCustom(site *extension.Site, result record.Slot) {
	b.Calls = append(b.Calls, Call{Source: site.Name, Args: []expr.Eval{site.Checked}, Result: result,
		newCells: func() cells { return &customCells{site: site} }})
}

// A custom partial is stored as one of these, and then the user's bytes or the cause, after their size.
const (
	noValues byte = iota
	someValues
	spoiled
)

type customCell struct {
	partial extension.Partial
	// cause is why the group has no result. Of several, it is the smallest.
	cause string
}

func (c *customCell) spoil(err error) {
	if err != nil && (c.cause == "" || err.Error() < c.cause) {
		c.partial, c.cause = nil, err.Error()
	}
}

// customCells holds a user's partials. A record that they cannot take was rejected when it was
// staged, so a failure here is the whole group's, and rejects its row.
type customCells struct {
	column[customCell]
	site *extension.Site
}

// change applies an edit to a group's partial. The size of that is unknown, so it is taken to keep all that it is given.
func (c *customCells) change(group, givenBytes int, edit func(extension.Partial) error) {
	const partialBytes, valueBytes = 128, 16
	at := &c.at[group]
	if at.cause != "" {
		return
	}
	if at.partial == nil {
		at.partial, c.extraBytes = c.site.NewPartial(), c.extraBytes+partialBytes
	}
	c.extraBytes += givenBytes + valueBytes
	at.spoil(edit(at.partial))
}

func (c *customCells) add(group int, v, _ record.Value) {
	c.change(group, len(v.Str()), func(p extension.Partial) error { return p.Add(c.site.With(v.Str())) })
}

func (c *customCells) append(dst []byte, group int) []byte {
	at := &c.at[group]
	if at.partial != nil {
		encoded, err := at.partial.Encode()
		at.spoil(err)
		if err == nil {
			return appendSized(append(dst, someValues), encoded)
		}
	}
	if at.cause != "" {
		return appendSized(append(dst, spoiled), []byte(at.cause))
	}
	return appendSized(append(dst, noValues), nil)
}

func (c *customCells) merge(group int, src []byte) []byte {
	stored, rest := cutSized(src[1:])
	switch src[0] {
	case someValues:
		c.change(group, len(stored), func(p extension.Partial) error { return p.Merge(stored) })
	case spoiled:
		c.at[group].spoil(errors.New(string(stored)))
	}
	return rest
}

func (c *customCells) result(group int) (record.Value, error) {
	switch at := &c.at[group]; {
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
