package wire

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
)

// The values of OpHeader.
const (
	OpPut    = "put"
	OpDelete = "delete"
)

// NewTableHeader is on the parts of a snapshot that has StartsTable.
const NewTableHeader = "Riffle-New-Table"

// Op returns OpPut or OpDelete.
func (c *Change) Op() string {
	if c.Deleted {
		return OpDelete
	}
	return OpPut
}

// EachHeader calls set with the headers of a change. One that it does not have is "".
func (c *Change) EachHeader(set func(name, value string)) {
	last := ""
	if c.Last {
		last = "true"
	}
	set(KeyHeader, c.Key)
	set(OpHeader, c.Op())
	set(UpdateHeader, strconv.FormatUint(c.Update, 10))
	set(LastHeader, last)
	set(OrderHeader, base64.RawURLEncoding.EncodeToString(c.Order))
}

// ParseChange is the inverse of EachHeader. A message with no OpHeader is no change.
func ParseChange(header map[string][]string) (c Change, isChange bool, err error) {
	get := func(name string) string {
		if values := header[name]; len(values) > 0 {
			return values[0]
		}
		return ""
	}
	op := get(OpHeader)
	if op == "" {
		return c, false, nil
	}
	c = Change{Key: get(KeyHeader), Deleted: op == OpDelete, Last: get(LastHeader) == "true"}
	if op != OpPut && op != OpDelete {
		return c, true, fmt.Errorf("%w, with the %s %.40q; upgrade it", ErrNewer, OpHeader, op)
	}
	if c.Key == "" {
		return c, true, errors.New("a change has no " + KeyHeader)
	}
	if c.Update, err = parseCount(get(UpdateHeader)); err != nil {
		return c, true, fmt.Errorf("the header %s: %w", UpdateHeader, err)
	}
	if order := get(OrderHeader); order != "" {
		if c.Order, err = base64.RawURLEncoding.DecodeString(order); err != nil {
			return c, true, fmt.Errorf("the header %s: %w", OrderHeader, err)
		}
	}
	return c, true, nil
}
