package record

import (
	"iter"
	"math/bits"
	"strings"
)

// Decode reads the value that src starts with, and returns the rest. The value borrows from src.
// Bytes that Append did not write give some value and a shorter rest, never a panic.
func Decode(src string) (v Value, rest string) {
	if src == "" {
		return Value{}, ""
	}
	tag, body := src[0], src[1:]
	switch tag {
	case tagText:
		text, rest := cutText(body)
		return TextOf(text), rest
	case tagNegative, tagZero, tagPositive:
		if v, rest, ok := decodeShort(tag, body); ok {
			return v, rest
		}
		return decodeNumber(tag, body)
	case tagFalse, tagTrue:
		return BoolOf(tag == tagTrue), body
	case tagTime:
		if len(body) < InstantBytes+2 {
			return Value{}, ""
		}
		v = TimeOf(ReadInstant([]byte(body[:InstantBytes])))
		v.exp = int16(uint16At(body[InstantBytes:], 0) ^ 1<<15)
		return v, body[InstantBytes+2:]
	case BeginList, BeginObject:
		rest = Skip(src)
		members := body[:max(len(body)-len(rest)-1, 0)]
		if tag == BeginList {
			return ListOf(members), rest
		}
		return ObjectOf(members), rest
	default:
		return NullValue(), body
	}
}

// KindAt returns the kind of the value that src starts with.
func KindAt(src []byte) Kind {
	kinds := [16]Kind{tagFalse: Bool, tagTrue: Bool, tagNegative: Number, tagZero: Number, tagPositive: Number,
		tagTime: Time, tagText: Text, BeginList: List, BeginObject: Object}
	return kinds[src[0]%16]
}

// Skip returns what follows the value that src starts with.
func Skip(src string) string {
	for depth := 0; src != ""; {
		tag := src[0]
		src = src[1:]
		switch tag {
		case tagText:
			_, src = cutAtEnd(src)
		case tagNegative, tagZero, tagPositive:
			_, _, src = cutMagnitude(tag, src)
			_, src = cutSpelling(src)
		case tagTime:
			src = src[min(len(src), InstantBytes+2):]
		case BeginList, BeginObject:
			depth++
		case End:
			depth--
		}
		if depth <= 0 {
			break
		}
	}
	return src
}

// Depth returns how deep lists and objects nest in v: 0 if it is neither, and 1 if it holds none.
func (v Value) Depth() int {
	if v.kind < List {
		return 0
	}
	depth, deepest := 1, 1
	for rest := v.str; rest != ""; {
		switch rest[0] {
		case BeginList, BeginObject:
			depth, rest = depth+1, rest[1:]
			deepest = max(deepest, depth)
		case End:
			depth, rest = depth-1, rest[1:]
		default:
			rest = Skip(rest)
		}
	}
	return deepest
}

// cutText reads text from after its tag. Most is short and has no escapes, which a few words show
// sooner than two searches do.
func cutText(s string) (text, rest string) {
	const shortBytes = 32
	for i := 0; i < shortBytes && i+8 <= len(s); i += 8 {
		if stops := escapedBytes(wordAt(s, i)); stops != 0 {
			if end := i + bits.TrailingZeros64(stops)/8; s[end] == End {
				return s[:end], s[end+1:]
			}
			break
		}
	}
	text, rest = cutAtEnd(s)
	return unescape(text), rest
}

func cutAtEnd(s string) (before, after string) {
	if len(s) >= 8 {
		if w := wordAt(s, 0); (w-lowBits)&^w&highBits != 0 {
			i := bits.TrailingZeros64((w-lowBits)&^w&highBits) / 8
			return s[:i], s[i+1:]
		}
	}
	if i := strings.IndexByte(s, End); i >= 0 {
		return s[:i], s[i+1:]
	}
	return s, ""
}

func unescape(s string) string {
	if strings.IndexByte(s, escape) < 0 {
		return s
	}
	plain := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		c := s[i]
		if c == escape && i+1 < len(s) {
			i++
			c = s[i] - 1
		}
		plain = append(plain, c)
	}
	return Borrow(plain)
}

func uint16At(s string, flip byte) uint16 { return uint16(s[0]^flip)<<8 | uint16(s[1]^flip) }

func flipOf(tag byte) byte {
	if tag == tagNegative {
		return 0xFF
	}
	return 0
}

func cutMagnitude(tag byte, s string) (point int, pairs, rest string) {
	if tag == tagZero || len(s) < 2 {
		return 0, "", s
	}
	flip := flipOf(tag)
	place := s[0] ^ flip
	point, s = int(place)-placeBias, s[1:]
	if (place == placeLow || place == placeHigh) && len(s) > 2 {
		point, s = int(int16(uint16At(s, flip))), s[2:]
	}
	n := 1
	for n < len(s) && (s[n-1]^flip)&1 == 1 {
		n++
	}
	return point, s[:n], s[n:]
}

func cutSpelling(s string) (spelling, rest string) {
	if s == "" || s[0] == spelledShortest {
		return "", s[min(len(s), 1):]
	}
	return cutAtEnd(s[1:])
}

func decodeNumber(tag byte, s string) (Value, string) {
	point, pairs, s := cutMagnitude(tag, s)
	var buf [20]byte
	digits := unpair(buf[:0], pairs, flipOf(tag))
	spelling, rest := cutSpelling(s)
	if len(digits) > MaxNumberDigits || point > 2*MaxNumberDigits || point < -2*MaxNumberDigits || len(digits) > 0 && digits[0] == '0' {
		return NullValue(), rest
	}
	v := fromDigits(tag == tagNegative, digits, point)
	// A long number's digits are read from its spelling, which must therefore have some.
	if spelling != "" && (v.flags&long == 0 || hasDigits(spelling)) {
		v.str = spelling
		v.flags |= respelled
		if last := len(spelling) - 1; last > 0 && spelling[last] == typedMark {
			v.str, v.flags = spelling[:last], v.flags|typed
		}
	}
	return v, rest
}

// unpair appends the digits that pairs hold.
func unpair(digits []byte, pairs string, flip byte) []byte {
	for i := range len(pairs) {
		pair := (pairs[i] ^ flip) >> 1
		digits = append(digits, '0'+pair/10%10, '0'+pair%10)
	}
	if n := len(digits); n > 0 && digits[n-1] == '0' {
		return digits[:n-1]
	}
	return digits
}

func hasDigits(spelling string) bool {
	i := strings.IndexAny(spelling, "123456789eE")
	return i >= 0 && isDigit(spelling[i])
}

// Elements ranges over a list. Any other value has none.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for rest := v.str; v.kind == List && rest != ""; {
			var element Value
			if element, rest = Decode(rest); !yield(element) {
				return
			}
		}
	}
}

// Fields ranges over an object, in its order. Any other value has none.
func (v Value) Fields() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for rest := v.str; v.kind == Object && rest != ""; {
			var name string
			var value Value
			name, rest = cutText(rest[1:])
			if value, rest = Decode(rest); !yield(name, value) {
				return
			}
		}
	}
}

// HasNames reports whether encoded fields have just these encoded names, in their order.
func HasNames(fields, names string) bool {
	for names != "" {
		name := names[:len(names)-len(Skip(names))]
		if !strings.HasPrefix(fields, name) {
			return false
		}
		fields, names = Skip(fields[len(name):]), names[len(name):]
	}
	return fields == ""
}

// Field returns an object's field. It is missing if there is none, or if v is no object.
func (v Value) Field(name string) Value {
	for rest := v.str; v.kind == Object && rest != ""; rest = Skip(rest) {
		var found Value
		if found, rest = Decode(rest); found.str == name {
			found, _ = Decode(rest)
			return found
		}
	}
	return Value{}
}

// At follows a path of field names from v.
func (v Value) At(path []string) Value {
	for _, name := range path {
		v = v.Field(name)
	}
	return v
}
