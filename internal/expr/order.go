package expr

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/times"
)

// Order says what the values of one expression order as. Every place that orders values asks one.
// It is immutable.
type Order struct {
	// byBytes is set for text that the job declares as such.
	byBytes bool
	// own reads the field of an input's time, and is nil for any other.
	own     *timeReader
	times   *timeReader
	decimal byte
	// elements has the order of each element of a list that the job writes out.
	elements []*Order
}

// OrderOf returns the order of a resolved expression's values.
func OrderOf(n *Node, o Options) *Order {
	return newOrder(n, newTimeReader(o), o.Decimal)
}

func (c *compiler) orderOf(n *Node) *Order {
	return newOrder(n, c.times, c.options.Decimal)
}

func newOrder(n *Node, general *timeReader, decimal byte) *Order {
	if n.Op == OpOrdered {
		n = n.Args[0]
	}
	d := DeclarationOf(n)
	o := &Order{byBytes: d.Kind == record.Text, times: general, decimal: decimal}
	if d.Kind == record.Time {
		o.own = d.reader(general)
	}
	if n.Op == OpList {
		for _, element := range n.Args {
			o.elements = append(o.elements, newOrder(element, general, decimal))
		}
	}
	return o
}

// Key returns what v orders as: the number or the time that it spells, or else itself. Equal
// numbers, and equal times, have one key. With an error, for a date with two readings, the key is v.
func (o *Order) Key(v record.Value) (record.Value, error) {
	switch v.Kind() {
	case record.Number:
		if o.own != nil {
			if t, ok := o.own.try(v); ok {
				return record.TimeOf(t), nil
			}
		}
		return v.Shortest(), nil
	case record.Text:
		return o.textKey(v)
	case record.Time:
		return record.TimeOf(v.Instant()), nil
	case record.List, record.Object:
		return o.membersKey(v)
	}
	return v, nil
}

// KeepsNumbers reports whether every number orders as itself.
func (o *Order) KeepsNumbers() bool { return o.own == nil }

// KeyOrSelf is Key for a value that must be ordered, whatever it is.
func (o *Order) KeyOrSelf(v record.Value) record.Value {
	key, _ := o.Key(v)
	return key
}

func (o *Order) textKey(v record.Value) (record.Value, error) {
	s := v.Str()
	if o.own != nil {
		if t, ok := o.own.try(v); ok {
			return record.TimeOf(t), nil
		}
	}
	if o.byBytes {
		return v, nil
	}
	spelled := mayBeSpelled(s)
	// No number is so long with a dash there, and it is the commonest spelling of a time.
	if dated := len(s) >= len("2026-03-14") && s[4] == '-' && s[7] == '-'; spelled && !dated {
		if n, ok := record.ParseAmount(s, o.decimal); ok {
			return n, nil
		}
	}
	// The input's format may look like anything, and is quick to tell what does not fit.
	if o.times.first.IsStrftime() {
		if t, ok := o.times.first.Try(v); ok {
			return record.TimeOf(t), nil
		}
	}
	if !spelled {
		return v, nil
	}
	if !mayRead(s) {
		return v, checkShortDate(v)
	}
	if t, ok := o.times.try(v); ok {
		return record.TimeOf(t), nil
	}
	if err := o.times.why(v); errors.Is(err, times.ErrAmbiguous) {
		return v, err
	}
	return v, checkShortDate(v)
}

// mayBeSpelled rules out most text by its start: a number, an amount and a time have a digit early on, and start no path.
func mayBeSpelled(s string) bool {
	if s == "" || s[0] == '/' {
		return false
	}
	// Spaces do not count, since columns are padded with any number of them.
	left := len("Wednesday,September.")
	for i, c := range s {
		switch {
		case '0' <= c && c <= '9':
			// A small letter runs into digits in ids such as u17, and in no spelling.
			return i == 0 || s[i-1] < 'a' || s[i-1] > 'z'
		case c <= ' ' || c >= utf8.RuneSelf && unicode.IsSpace(c):
		case left == 0:
			return false
		default:
			left--
		}
	}
	return false
}

// mayRead rules out, sooner than the parsers do, the ids and addresses that are no time in a spelling that needs no format.
func mayRead(s string) bool {
	s = strings.TrimSpace(s)
	if lead := digitsAt(s, 0); lead > 0 {
		if lead == len(s) || lead == 3 || lead > 4 && (lead != 8 || s[lead] != 'T') || lead <= 4 && 'A' <= s[lead] && s[lead] <= 'z' {
			return false
		}
		for i := 0; i < len(s); i += digitsAt(s, i) + 1 {
			if digitsAt(s, i) >= 4 {
				return true
			}
		}
		return false
	}
	return startsWithName(s, months+" mon tue wed thu fri sat sun")
}

const months = "jan feb mar apr may jun jul aug sep oct nov dec"

func startsWithName(s, names string) bool {
	return len(s) > 3 && strings.Index(names, string([]byte{s[0] | 0x20, s[1] | 0x20, s[2] | 0x20}))%4 == 0
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// digitsAt returns how many digits s has in a row from i on.
func digitsAt(s string, i int) (n int) {
	for i+n < len(s) && isDigit(s[i+n]) {
		n++
	}
	return n
}

// checkShortDate fails for a date such as 3/14/26 or 14-Mar-26, which the alphabet would put in a wrong order.
func checkShortDate(v record.Value) error {
	s := v.Str()
	first := digitsAt(s, 0)
	if first == 0 || first > 2 {
		return nil
	}
	var format, year string
	switch rest, second := s[first:], digitsAt(s, first+1); {
	case strings.HasPrefix(rest, "/") && second > 0 && second <= 2 && strings.HasPrefix(rest[1+second:], "/"):
		format, year = "%m/%d/%y", rest[second+2:]
	case len(rest) > len("-Mar-") && rest[0] == '-' && rest[4] == '-' && startsWithName(rest[1:], months):
		format, year = "%d-%b-%y", rest[len("-Mar-"):]
	}
	if digitsAt(year, 0) != 2 || len(year) > 2 && !strings.Contains(year, ":") {
		return nil
	}
	return fmt.Errorf(`%s %w: its year has two digits; give its format, as in time(x, %q), or write text(x) for the order of its characters`,
		record.Describe(v), times.ErrAmbiguous, format)
}

// membersKey orders a list element by element, and an object field by field.
func (o *Order) membersKey(v record.Value) (record.Value, error) {
	var encoded []byte
	var failure error
	elements := o.elements
	add := func(member record.Value) {
		order := o
		if len(elements) > 0 {
			order, elements = elements[0], elements[1:]
		}
		key, err := order.Key(member)
		if encoded = record.Append(encoded, key); failure == nil {
			failure = err
		}
	}
	if v.Kind() == record.List {
		for element := range v.Elements() {
			add(element)
		}
		return record.ListOf(record.Borrow(encoded)), failure
	}
	for name, value := range v.Fields() {
		encoded = record.AppendName(encoded, name)
		add(value)
	}
	return record.ObjectOf(record.Borrow(encoded)), failure
}

// ordered compiles OpOrdered and OpOrderKey. Both note in a Finding what kinds meet.
func (c *compiler) ordered(n *Node, value Eval) Eval {
	order, index, givesKey := c.orderOf(n.Args[0]), n.Index, n.Op == OpOrderKey
	return func(e *Env) record.Value {
		v := value(e)
		if v.Kind() == record.Number && order.own == nil {
			e.Findings[index].Seen |= SawNumber
			if givesKey {
				return v.Shortest()
			}
			return v
		}
		key, err := order.Key(v)
		switch {
		case err != nil:
			e.Fail(err)
		case v.Kind() != record.Text || order.byBytes:
		case key.Kind() != record.Text:
			e.Findings[index].Seen |= SawSpelled
		case v.Str() != "" && isDigit(v.Str()[0]):
			e.Findings[index].Seen |= SawText | SawTextWithDigits
		case e.Findings[index].Seen&SawText == 0 && !record.IsMissingMark(v.Str()):
			e.Findings[index].Seen |= SawText
		}
		if givesKey {
			return key
		}
		return v
	}
}

// CompareKeys orders two keys that are not null, with the least first or, if descending, the greatest.
// Text comes after numbers and times either way, so a mark for a missing number never beats one.
func CompareKeys(a, b record.Value, descending bool) int {
	switch isText := a.Kind() == record.Text; {
	case !descending:
		return record.Compare(a, b)
	case isText == (b.Kind() == record.Text):
		return record.Compare(b, a)
	case isText:
		return 1
	}
	return -1
}

// extreme returns the first of some values that is not null, in the order of their keys. Of values that tie it is the smaller.
type extreme struct {
	descending bool
	value, key record.Value
}

func (x *extreme) offer(e *Env, order *Order, v record.Value) {
	key, err := order.Key(v)
	if err != nil {
		e.Fail(err)
	}
	if v.IsNull() {
		return
	}
	if key.Kind() == record.Number {
		v = v.Shortest()
	}
	if c := CompareKeys(key, x.key, x.descending); x.value.IsNull() || c < 0 || c == 0 && record.Compare(v, x.value) < 0 {
		x.value, x.key = v, key
	}
}

// extremeOfArguments builds greatest or least.
func extremeOfArguments(greatest bool) builder {
	return func(c *compiler, args []operand) Eval {
		all := &Node{Op: OpFirst}
		for _, arg := range args {
			all.Args = append(all.Args, arg.node)
		}
		order, values := c.orderOf(all), evals(args)
		return func(e *Env) record.Value {
			best := extreme{descending: greatest}
			for _, value := range values {
				best.offer(e, order, value(e))
			}
			return present(best.value)
		}
	}
}

// extremeOfList builds list_max or list_min.
func extremeOfList(greatest bool) builder {
	return func(c *compiler, args []operand) Eval {
		order, list := c.orderOf(args[0].node), args[0].eval
		return func(e *Env) record.Value {
			v := list(e)
			if v.Kind() != record.List {
				return e.wrongKind(v, "a list")
			}
			best := extreme{descending: greatest}
			for element := range v.Elements() {
				if !e.visit() {
					break
				}
				best.offer(e, order, element)
			}
			return present(best.value)
		}
	}
}
