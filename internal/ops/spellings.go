package ops

import (
	"bytes"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
)

// appendByValue writes a key whose values start at from, with its numbers in their shortest spellings.
func appendByValue(dst, key []byte, from int) []byte {
	return record.Respell(append(dst, key[:from]...), record.Borrow(key[from:]), record.Value.Shortest)
}

// byValue returns a key as appendByValue writes it, in scratch if that differs.
func byValue(key []byte, from int, scratch *[]byte) []byte {
	if !record.HasSpellings(record.Borrow(key[from:])) {
		return key
	}
	*scratch = appendByValue((*scratch)[:0], key, from)
	return *scratch
}

// spellingWatch finds keys that differ only in how they spell a number. It needs them in order, and
// all of one value in one partition.
type spellingWatch struct {
	// lead is what the keys at hand have in common, up to the spelling of their first number.
	lead []byte
	// plain has the hashes of those in their shortest spelling, until one comes that is not. From then on seen has all.
	plain []uint64
	// seen has for each hash the first value that was respelled, or noValue.
	seen map[uint64]int
	// last is the key before, which comes again for each of its sessions.
	last, scratch []byte
	// before is the last key that seeNumber took.
	before []byte
}

// forget makes the keys so far count for nothing.
func (w *spellingWatch) forget() { w.lead, w.before = w.lead[:0], w.before[:0] }

// seeValues is see for a key whose values are at hand, which spares most keys any closer look.
func (w *spellingWatch) seeValues(key []byte, from int, values []record.Slot, checks []int, env *expr.Env) {
	for i, slot := range values {
		switch kind := env.Slots[slot].Kind(); {
		case kind == record.Number && i == len(checks)-1:
			w.seeNumber(key, from, checks[i], env)
			return
		case kind == record.Number || kind >= record.List:
			w.see(key, from, checks, env)
			return
		}
	}
}

// seeMember is see for a key with one value, after one byte.
func (w *spellingWatch) seeMember(key []byte, checks []int, env *expr.Env) {
	switch kind := record.KindAt(key[1:]); {
	case len(checks) == 0:
	case kind == record.Number:
		w.seeNumber(key, 1, checks[0], env)
	case kind >= record.List:
		w.see(key, 1, checks, env)
	}
}

// seeNumber takes a key whose only number is its last value. Its other spellings are next to it.
func (w *spellingWatch) seeNumber(key []byte, from, check int, env *expr.Env) {
	if len(w.before) > from && (!record.AllShortest(record.Borrow(key)) || !record.AllShortest(record.Borrow(w.before))) && !bytes.Equal(key, w.before) {
		lead := from + record.ThroughFirstNumber(record.Borrow(key[from:]))
		if bytes.HasPrefix(w.before, key[:lead]) {
			env.Findings[check].Seen |= expr.SawTwoSpellings
		}
	}
	w.before = append(w.before[:0], key...)
}

const noValue = -1

// see takes the next key, whose values start at from. If an earlier one differs from it only in
// spellings, it notes that in the check of a value that does, or in the last check.
func (w *spellingWatch) see(key []byte, from int, checks []int, env *expr.Env) {
	if len(checks) == 0 {
		return
	}
	values := record.Borrow(key[from:])
	lead := record.ThroughFirstNumber(values)
	if lead == 0 {
		return
	}
	if !bytes.Equal(key[:from+lead], w.lead) {
		w.lead, w.plain, w.seen, w.last = append(w.lead[:0], key[:from+lead]...), w.plain[:0], nil, w.last[:0]
	}
	respelled, rest := noValue, key[from+lead:]
	if record.HasSpellings(values) {
		w.scratch = appendByValue(w.scratch[:0], key, from)
		respelled, rest = firstRespelled(values), w.scratch[from+lead:]
	}
	hash := xxhash.Sum64(rest)
	if respelled == noValue && w.seen == nil {
		w.plain = append(w.plain, hash)
		return
	}
	if w.seen == nil {
		w.seen = map[uint64]int{}
		slices.Sort(w.plain)
	}
	earlier, found := w.seen[hash]
	if !found {
		_, found = slices.BinarySearch(w.plain, hash)
		w.seen[hash], earlier = respelled, noValue
	}
	if found && max(respelled, earlier) != noValue && !bytes.Equal(key, w.last) {
		env.Findings[checks[min(max(respelled, earlier), len(checks)-1)]].Seen |= expr.SawTwoSpellings
	}
	w.last = append(w.last[:0], key...)
}

func firstRespelled(values string) (i int) {
	for rest := record.Skip(values); !record.HasSpellings(values[:len(values)-len(rest)]); rest = record.Skip(rest) {
		i++
	}
	return i
}
