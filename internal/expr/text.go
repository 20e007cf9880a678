package expr

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/words"

	"github.com/riffle/riffle/internal/record"
)

// text returns v as text functions see it. It reports false for null, and fails on a list or an object.
func (e *Env) text(v record.Value) (string, bool) {
	if v.Kind() == record.Text {
		return v.Str(), true
	}
	return e.spelling(v)
}

func (e *Env) spelling(v record.Value) (string, bool) {
	if v.IsNull() || v.Kind() >= record.List {
		e.wrongKind(v, "text")
		return "", false
	}
	if v.Str() != "" {
		return v.Str(), true
	}
	start := len(e.draft)
	e.draft = record.AppendText(e.draft, v)
	v = e.finish(start, record.Text)
	return v.Str(), !v.IsNull()
}

func onText(operand Eval, f func(e *Env, s string) record.Value) Eval {
	return func(e *Env) record.Value {
		if s, ok := e.text(operand(e)); ok {
			return f(e, s)
		}
		return record.NullValue()
	}
}

func onTexts(first, second Eval, f func(e *Env, a, b string) record.Value) Eval {
	return func(e *Env) record.Value { return e.withTexts(first(e), second(e), f) }
}

func (e *Env) withTexts(first, second record.Value, f func(e *Env, a, b string) record.Value) record.Value {
	a, ok := e.text(first)
	b, ok2 := e.text(second)
	if !ok || !ok2 {
		return record.NullValue()
	}
	return f(e, a, b)
}

func (c *compiler) search(name string, left, right Eval) Eval {
	switch name {
	case "startsWith":
		return onTexts(left, right, func(_ *Env, s, prefix string) record.Value { return record.BoolOf(strings.HasPrefix(s, prefix)) })
	case "endsWith":
		return onTexts(left, right, func(_ *Env, s, suffix string) record.Value { return record.BoolOf(strings.HasSuffix(s, suffix)) })
	}
	r := c.times
	return func(e *Env) record.Value {
		whole, part := left(e), right(e)
		if whole.Kind() == record.List {
			return r.holds(e, whole, part)
		}
		return e.withTexts(whole, part, func(_ *Env, s, part string) record.Value { return record.BoolOf(strings.Contains(s, part)) })
	}
}

// changeCase maps each character. The ASCII letters that change are the 26 from first.
func changeCase(change func(rune) rune, first byte) builder {
	return func(_ *compiler, args []operand) Eval {
		return onText(args[0].eval, func(e *Env, s string) record.Value {
			i := 0
			for i < len(s) && s[i] < utf8.RuneSelf && s[i]-first >= 26 {
				i++
			}
			if i == len(s) {
				return record.TextOf(s)
			}
			start, draft := len(e.draft), e.draft
			draft = append(draft, s[:i]...)
			for _, c := range s[i:] {
				switch {
				case c >= utf8.RuneSelf:
					draft = utf8.AppendRune(draft, change(c))
				case byte(c)-first < 26:
					draft = append(draft, byte(c)^0x20)
				default:
					draft = append(draft, byte(c))
				}
			}
			e.draft = draft
			return e.finish(start, record.Text)
		})
	}
}

func buildTrim(_ *compiler, args []operand) Eval {
	if len(args) == 1 {
		return onText(args[0].eval, func(_ *Env, s string) record.Value { return record.TextOf(strings.TrimSpace(s)) })
	}
	return onTexts(args[0].eval, args[1].eval, func(_ *Env, s, characters string) record.Value {
		return record.TextOf(strings.Trim(s, characters))
	})
}

func buildSplit(_ *compiler, args []operand) Eval {
	return onTexts(args[0].eval, args[1].eval, func(e *Env, s, separator string) record.Value {
		start := len(e.draft)
		for part := range strings.SplitSeq(s, separator) {
			if !e.push(record.TextOf(part)) {
				break
			}
		}
		return e.finish(start, record.List)
	})
}

func buildJoin(_ *compiler, args []operand) Eval {
	of, between := args[0].eval, optional(args, 1, record.TextOf("")).eval
	return func(e *Env) record.Value {
		list := of(e)
		if list.Kind() != record.List {
			return e.wrongKind(list, "a list")
		}
		separator, ok := e.text(between(e))
		if !ok {
			return record.NullValue()
		}
		start, before := len(e.draft), ""
		for element := range list.Elements() {
			if element.IsNull() {
				continue
			}
			if !e.write(before) || !e.writeValue(element) {
				break
			}
			before = separator
		}
		return e.finish(start, record.Text)
	}
}

// writeValue adds any value to the draft as text, if there is room.
func (e *Env) writeValue(v record.Value) bool {
	if !e.room(len(v.Str())) {
		return false
	}
	e.draft = record.AppendText(e.draft, v)
	return true
}

func buildConcat(_ *compiler, args []operand) Eval {
	parts := evals(args)
	return func(e *Env) record.Value {
		start := len(e.draft)
		for _, part := range parts {
			if v := part(e); v.IsNull() || !e.writeValue(v) {
				return e.drop(start)
			}
		}
		return e.finish(start, record.Text)
	}
}

func buildReplace(_ *compiler, args []operand) Eval {
	with := args[2].eval
	return onTexts(args[0].eval, args[1].eval, func(e *Env, s, old string) record.Value {
		replacement, ok := e.text(with(e))
		if !ok {
			return record.NullValue()
		}
		if old == "" || !strings.Contains(s, old) {
			return record.TextOf(s)
		}
		start := len(e.draft)
		for found := true; found; {
			var before string
			before, s, found = strings.Cut(s, old)
			found = e.write(before) && found && e.write(replacement)
		}
		return e.finish(start, record.Text)
	})
}

func buildSHA256(_ *compiler, args []operand) Eval {
	return onText(args[0].eval, func(e *Env, s string) record.Value {
		hash, start := sha256.Sum256([]byte(s)), len(e.draft)
		e.draft = hex.AppendEncode(e.draft, hash[:])
		return e.finish(start, record.Text)
	})
}

func buildSubstr(c *compiler, args []operand) Eval {
	position, count := c.checkWhole(args[1]), c.checkWhole(optional(args, 2, record.Int(maxPosition)))
	return onText(args[0].eval, func(e *Env, s string) record.Value {
		from, ok := e.whole(position(e))
		length, ok2 := e.whole(count(e))
		if !ok || !ok2 {
			return record.NullValue()
		}
		s = s[byteOffset(s, from):]
		return record.TextOf(s[:byteOffset(s, max(length, 0))])
	})
}

// byteOffset returns where a character starts, or the nearer end. A negative position counts from the end.
func byteOffset(s string, position int) int {
	if position < 0 {
		for ; position < 0 && s != ""; position++ {
			_, size := utf8.DecodeLastRuneInString(s)
			s = s[:len(s)-size]
		}
		return len(s)
	}
	if position < len(s) {
		for i := range s {
			position--
			if position < 0 {
				return i
			}
		}
	}
	return len(s)
}

func buildWords(_ *compiler, args []operand) Eval {
	return onText(args[0].eval, func(e *Env, s string) record.Value {
		start := len(e.draft)
		segments := words.FromString(s)
		for segments.Next() {
			// Unicode joins underscores to a word, but plain text uses those around one for emphasis.
			word := segments.Value()
			if strings.ContainsFunc(word, isLetterOrDigit) && !e.push(record.TextOf(strings.Trim(word, "_"))) {
				break
			}
		}
		return e.finish(start, record.List)
	})
}

func isLetterOrDigit(c rune) bool {
	return unicode.IsLetter(c) || unicode.IsDigit(c) || c >= utf8.RuneSelf && unicode.Is(unicode.Nl, c)
}
