package expr

import (
	"fmt"
	"unicode/utf8"

	"github.com/riffle/riffle/internal/record"
)

func evals(args []operand) []Eval {
	all := make([]Eval, len(args))
	for i, arg := range args {
		all[i] = arg.eval
	}
	return all
}

// collect builds a list, or an object from its names and values in turn.
func collect(kind record.Kind, args []operand) Eval {
	members := evals(args)
	return func(e *Env) record.Value { return e.shallow(e.collect(kind, members)) }
}

func (e *Env) collect(kind record.Kind, members []Eval) record.Value {
	start := len(e.draft)
	for _, member := range members {
		if !e.push(member(e)) {
			break
		}
	}
	return e.finish(start, kind)
}

// skip passes over the first of some members.
func (e *Env) skip(members string) string {
	e.skips++
	return record.Skip(members)
}

func (e *Env) countMembers(encoded string) int {
	n := 0
	for ; encoded != ""; n++ {
		encoded = e.skip(encoded)
	}
	return n
}

func buildLen(_ *compiler, args []operand) Eval {
	x := args[0].eval
	return func(e *Env) record.Value {
		v := x(e)
		switch v.Kind() {
		case record.List:
			return record.Int(int64(e.countMembers(v.Str())))
		case record.Object:
			return record.Int(int64(e.countMembers(v.Str()) / 2))
		default:
			if s, ok := e.text(v); ok {
				return record.Int(int64(utf8.RuneCountInString(s)))
			}
			return record.NullValue()
		}
	}
}

// elementOffset returns where an element of list starts, and whether there is one; if not, the
// offset is that of the nearer end. A negative position counts from the end. list is of's value.
func (e *Env) elementOffset(of *operand, list string, position int) (int, bool) {
	if of.remembered {
		starts := e.elementStarts(of.memo)
		if position < 0 {
			position += len(starts)
		}
		if position < 0 {
			return 0, false
		}
		if position >= len(starts) {
			return len(list), false
		}
		return starts[position], true
	}
	if position < 0 {
		position += e.countMembers(list)
		if position < 0 {
			return 0, false
		}
	}
	rest := list
	for ; position > 0 && rest != ""; position-- {
		rest = e.skip(rest)
	}
	return len(list) - len(rest), rest != ""
}

func index(of operand, key Eval) Eval {
	return func(e *Env) record.Value {
		v, k := of.eval(e), key(e)
		if e.FromXML && v.Kind() != record.List && k.Kind() == record.Number {
			if position, _ := k.Int64(); k.Sign() == 0 || position == -1 {
				return present(v)
			}
		}
		switch v.Kind() {
		case record.Object:
			if name, ok := e.text(k); ok {
				return present(v.Field(name))
			}
		case record.List:
			// A name finds nothing in a list, as a.b finds nothing in what is no object.
			if _, ok := spelledNumber(k); !ok {
				break
			}
			if position, ok := e.whole(k); ok {
				if offset, found := e.elementOffset(&of, v.Str(), position); found {
					element, _ := record.Decode(v.Str()[offset:])
					return element
				}
			}
		}
		return record.NullValue()
	}
}

func slice(of operand, first, end Eval) Eval {
	return func(e *Env) record.Value {
		v := of.eval(e)
		from, ok := e.whole(first(e))
		to, ok2 := e.whole(end(e))
		switch {
		case !ok || !ok2:
			return record.NullValue()
		case v.Kind() == record.Object:
			return e.wrongKind(v, "a list or text")
		case v.Kind() == record.List:
			from, _ = e.elementOffset(&of, v.Str(), from)
			to, _ = e.elementOffset(&of, v.Str(), to)
			return record.ListOf(v.Str()[from:max(from, to)])
		}
		s, ok := e.text(v)
		if !ok {
			return record.NullValue()
		}
		from, to = byteOffset(s, from), byteOffset(s, to)
		return record.TextOf(s[from:max(from, to)])
	}
}

func (e *Env) gramSize(v record.Value) (int, bool) {
	n, ok := e.whole(v)
	if ok && n < 1 {
		e.Fail(fmt.Errorf("ngrams needs an n of at least 1, not %s", record.Describe(v)))
	}
	return n, ok && n >= 1
}

func buildNgrams(c *compiler, args []operand) Eval {
	of, size := args[0].eval, args[1].eval
	c.check(args[1], func(e *Env, v record.Value) { e.gramSize(v) })
	return func(e *Env) record.Value {
		list := of(e)
		if list.Kind() != record.List {
			return e.wrongKind(list, "a list, such as words(s) gives")
		}
		n, ok := e.gramSize(size(e))
		if !ok {
			return record.NullValue()
		}
		start := len(e.draft)
		for from, after := list.Str(), list.Str(); after != ""; {
			after, n = record.Skip(after), n-1
			if n > 0 {
				continue
			}
			if !e.push(record.ListOf(from[:len(from)-len(after)])) {
				break
			}
			from = record.Skip(from)
		}
		return e.shallow(e.finish(start, record.List))
	}
}

// List returns the list of some values, or null after any failure.
func List(elements []Eval) Eval {
	return func(e *Env) record.Value { return e.collect(record.List, elements) }
}
