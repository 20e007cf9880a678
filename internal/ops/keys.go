package ops

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// appendKeyParts writes a record's key twice: to place as the value under which it meets the keys
// that it may match, and to spelled as it is.
//
// Keys match as `==` has it, which is not transitive: the text "7" matches 7, and 7 matches 7.0,
// but "7" does not match 7.0. So records meet under what their keys spell, and are matched there.
func appendKeyParts(place, spelled []byte, parts []expr.Eval, env *expr.Env) (_, _ []byte) {
	for _, part := range parts {
		place, spelled = appendKeyPart(place, spelled, part(env))
	}
	return place, spelled
}

func appendKeyPart(place, spelled []byte, v record.Value) (_, _ []byte) {
	start := len(spelled)
	spelled = record.Append(spelled, v)
	if spellsNothingElse(v) {
		return append(place, spelled[start:]...), spelled
	}
	return appendMeetingPlace(place, v), spelled
}

// spellsNothingElse reports whether v is its own meeting place at a glance, as most keys are.
func spellsNothingElse(v record.Value) bool {
	if s := v.Str(); v.Kind() == record.Text && s != "" {
		return !record.MayBeNumber(s) && s[0]|0x20 != 't' && s[0]|0x20 != 'f'
	}
	return v.IsShortest()
}

func appendMeetingPlace(dst []byte, v record.Value) []byte {
	switch v.Kind() {
	case record.Time:
		v = record.TimeOf(v.Instant())
	case record.Text:
		if n, ok := record.ParseNumber(v.Str(), '.'); ok {
			v = n
		} else if isTrue := strings.EqualFold(v.Str(), "true"); isTrue || strings.EqualFold(v.Str(), "false") {
			v = record.BoolOf(isTrue)
		}
	case record.List:
		dst = append(dst, record.BeginList)
		for element := range v.Elements() {
			dst = appendMeetingPlace(dst, element)
		}
		return append(dst, record.End)
	case record.Object:
		dst = append(dst, record.BeginObject)
		for name, value := range v.Fields() {
			dst = appendMeetingPlace(record.AppendName(dst, name), value)
		}
		return append(dst, record.End)
	}
	return record.Append(dst, v.Shortest())
}

// keysMatch compares two lists of encoded key parts. Null matches nothing.
func keysMatch(a, b string) bool {
	for a != "" {
		var x, y record.Value
		x, a = record.Decode(a)
		y, b = record.Decode(b)
		if x.IsNull() || !expr.Equal(x, y) {
			return false
		}
	}
	return true
}

// matchesItself reports whether encoded key parts can match anything.
func matchesItself(key []byte) bool { return keysMatch(record.Borrow(key), record.Borrow(key)) }

// keyChoice has the distinct keys of one side of a meeting place, and picks those that a key of the other matches.
type keyChoice struct {
	// anySpelling takes every key that is equal.
	anySpelling bool
	keys        state.Strings
	// chosen says of each whether the last call of choose took it, and used whether any has.
	chosen, used []bool
	// last is the key of the last choice, while that stands, with what came of it.
	last      []byte
	found     bool
	ambiguous error
	// The parts of the keys that choose has yet to look at, and the spellings of the parts at hand.
	rests            []string
	spelling, wanted []byte
}

func (c *keyChoice) reset() {
	c.keys.Truncate(0)
	c.chosen, c.used, c.last = c.chosen[:0], c.used[:0], c.last[:0]
}

// add returns the number of a key.
func (c *keyChoice) add(key []byte) int {
	for i := c.keys.Len() - 1; i >= 0; i-- {
		if bytes.Equal(c.keys.At(i), key) {
			return i
		}
	}
	c.keys.Add(key)
	c.chosen, c.used, c.last = append(c.chosen, false), append(c.used, false), c.last[:0]
	return c.keys.Len() - 1
}

// choose takes the keys that are spelled like key or, if there are none, those of the same value. It fails
// if those are spelled in several ways, since 1.1 and 1.10 may be different things.
func (c *keyChoice) choose(key []byte) (found bool, err error) {
	if !bytes.Equal(key, c.last) {
		c.last = append(c.last[:0], key...)
		c.found, c.ambiguous = c.chooseAnew(key)
	}
	return c.found, c.ambiguous
}

func (c *keyChoice) chooseAnew(key []byte) (found bool, err error) {
	count := 0
	for i := range c.chosen {
		if c.chosen[i] = keysMatch(record.Borrow(key), record.Borrow(c.keys.At(i))); c.chosen[i] {
			count++
		}
	}
	if count > 1 && !c.anySpelling && !c.narrow(record.Borrow(key)) {
		clear(c.chosen)
		return true, fmt.Errorf("several keys equal %s, and none is spelled like it; number(x) on both sides matches by value", DescribeKey(key))
	}
	for i, chosen := range c.chosen {
		c.used[i] = c.used[i] || chosen
	}
	return count > 0, nil
}

// narrow goes part by part, and reports whether the keys that are left are spelled alike.
func (c *keyChoice) narrow(key string) bool {
	c.rests = c.rests[:0]
	for i := range c.chosen {
		c.rests = append(c.rests, record.Borrow(c.keys.At(i)))
	}
	for key != "" {
		var part record.Value
		part, key = record.Decode(key)
		if !c.keepSpelled(part) {
			c.keepSpelled(part.AsKey())
		}
		for i := range c.rests {
			c.rests[i] = record.Skip(c.rests[i])
		}
	}
	c.wanted = c.wanted[:0]
	for i, chosen := range c.chosen {
		if !chosen {
			continue
		}
		c.spelling = c.spelling[:0]
		for part := range record.ListOf(record.Borrow(c.keys.At(i))).Elements() {
			c.spelling = append(appendSpelling(c.spelling, part.AsKey()), record.End)
		}
		if len(c.wanted) > 0 && !bytes.Equal(c.wanted, c.spelling) {
			return false
		}
		c.wanted = append(c.wanted[:0], c.spelling...)
	}
	return true
}

// keepSpelled keeps only the chosen keys whose part at hand is spelled like v, if there are any.
func (c *keyChoice) keepSpelled(v record.Value) (found bool) {
	c.wanted = appendSpelling(c.wanted[:0], v)
	alike := func(i int) bool {
		part, _ := record.Decode(c.rests[i])
		c.spelling = appendSpelling(c.spelling[:0], part.AsKey())
		return c.chosen[i] && bytes.Equal(c.spelling, c.wanted)
	}
	for i := range c.chosen {
		found = found || alike(i)
	}
	for i := 0; found && i < len(c.chosen); i++ {
		c.chosen[i] = alike(i)
	}
	return found
}

// appendSpelling writes what tells apart the numbers of one value. Other values that are equal are the same thing.
func appendSpelling(dst []byte, v record.Value) []byte {
	if v.Kind() == record.Number || v.Kind() == record.Text && !strings.EqualFold(v.Str(), "true") && !strings.EqualFold(v.Str(), "false") {
		return record.AppendText(dst, v)
	}
	return dst
}

// spelledAlike reports whether two keys of one meeting place are the same thing.
func spelledAlike(a, b []byte) bool {
	if bytes.Equal(a, b) {
		return true
	}
	var one, other [32]byte
	for x, y := record.Borrow(a), record.Borrow(b); x != ""; {
		var u, v record.Value
		u, x = record.Decode(x)
		v, y = record.Decode(y)
		if !expr.Equal(u, v) || !bytes.Equal(appendSpelling(one[:0], u.AsKey()), appendSpelling(other[:0], v.AsKey())) {
			return false
		}
	}
	return true
}

// DescribeKey shows encoded key parts in a message.
func DescribeKey(key []byte) string {
	if first, rest := record.Decode(record.Borrow(key)); rest == "" {
		return record.Describe(first)
	}
	return record.Describe(record.ListOf(record.Borrow(key)))
}

// noteMatch notes, for the warning that nothing has matched, what became of a key of one side.
func noteMatch(env *expr.Env, check int, side Side, key []byte, found bool) {
	switch finding := &env.Findings[check]; {
	case finding.Seen&expr.SawMatch != 0:
	case found:
		finding.Matched()
	case matchesItself(key):
		finding.Missed(int(side), key)
	}
}
