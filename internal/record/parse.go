package record

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/width"
)

const minusSign = "\u2212"

// ParseNumber reads the number that s spells, and keeps the spelling without the spaces around
// it. mark is the decimal mark, '.' or ','; the other of the two may group thousands, as may a space.
// A number past MaxNumberDigits, in its digits or its power of ten, is not read.
func ParseNumber(s string, mark byte) (Value, bool) {
	if v, ok := parsePlain(s, mark); ok {
		return v, true
	}
	if isSurelyText(s, mark) {
		return Value{}, false
	}
	s = strings.Trim(s, " \t")
	if startsFullwidth(s) {
		return parseFullwidth(s, mark)
	}
	return parseSpelling(s, mark)
}

// isSurelyText spares the parser such as addresses, times and IDs: they have a second mark, or an ASCII character that no number has.
func isSurelyText(s string, mark byte) bool {
	marked := false
	for _, c := range []byte(s) {
		switch {
		case isDigit(c):
		case c == mark && marked, c > '9' && c < utf8.RuneSelf && c|0x20 != 'e', c == '/':
			return true
		case c == mark:
			marked = true
		}
	}
	return false
}

// MayBeNumber reports whether s starts as a number can. It spares most text the parser.
func MayBeNumber(s string) bool {
	return s != "" && (s[0] <= '9' || s[0] >= minusSign[0] && (strings.HasPrefix(s, minusSign) || startsFullwidth(s)))
}

// startsFullwidth reports whether s starts with one of U+FF0B to U+FF19: a sign, a mark or a digit.
func startsFullwidth(s string) bool {
	return len(s) >= 3 && s[0] == 0xEF && s[1] == 0xBC && 0x8B <= s[2] && s[2] <= 0x99
}

// parseFullwidth declines a long number, whose digits would be read from its spelling.
func parseFullwidth(s string, mark byte) (Value, bool) {
	v, ok := parseSpelling(width.Fold.String(s), mark)
	if !ok || v.flags&long != 0 {
		return Value{}, false
	}
	v.str = s
	return v, true
}

// Verbatim returns a number that prints as s, for one that ParseNumber finds past its limits. It is
// of use only for printing, since it counts as zero.
func Verbatim(s string) Value { return Value{header: header{kind: Number, flags: respelled}, str: s} }

// parsePlain reads the common case in one pass: a minus, up to 18 digits, and one mark among them.
func parsePlain(s string, mark byte) (Value, bool) {
	if len(s) == 0 || len(s) > maxExactDigits {
		return Value{}, false
	}
	first := 0
	if s[0] == '-' {
		first = 1
	}
	var n int64
	i := first
	for ; i < len(s) && isDigit(s[i]); i++ {
		n = n*10 + int64(s[i]-'0')
	}
	if i == first {
		return Value{}, false
	}
	v := Value{header: header{kind: Number}, str: s}
	odd := s[first] == '0' && (i > first+1 || i == len(s) && first == 1)
	if i < len(s) {
		if s[i] != mark || i+1 == len(s) {
			return Value{}, false
		}
		v.exp = int16(i + 1 - len(s))
		for i++; i < len(s); i++ {
			if !isDigit(s[i]) {
				return Value{}, false
			}
			n = n*10 + int64(s[i]-'0')
		}
		odd = odd || s[len(s)-1] == '0' || mark != '.' || v.exp < -6
	}
	if odd {
		v.flags = respelled
	}
	v.num = n
	if first == 1 {
		v.num = -n
	}
	return v, true
}

// parseSpelling reads any spelling: a sign, grouped digits, a fraction and an exponent.
func parseSpelling(s string, mark byte) (Value, bool) {
	rest, negative := strings.CutPrefix(s, minusSign)
	if !negative {
		rest, negative = cutSign(s)
	}
	var buf [24]byte
	digits, rest, ok := cutWholePart(buf[:0], rest, '.'+','-mark)
	point := len(digits)
	if rest == "" && isPhoneNumber(s, point) {
		return Value{}, false
	}
	if rest != "" && rest[0] == mark {
		var fraction string
		fraction, rest = cutDigits(rest[1:])
		digits = append(digits, fraction[:min(len(fraction), MaxNumberDigits+1)]...)
	}
	exp, ok2 := parseExponent(rest)
	if !ok || !ok2 || len(digits) == 0 || len(digits) > MaxNumberDigits {
		return Value{}, false
	}
	for len(digits) > 0 && digits[0] == '0' {
		digits, point = digits[1:], point-1
	}
	for len(digits) > 0 && digits[len(digits)-1] == '0' {
		digits = digits[:len(digits)-1]
	}
	point += exp
	if point > MaxNumberDigits || point < -MaxNumberDigits {
		return Value{}, false
	}
	v := fromDigits(negative, digits, point)
	v.flags |= respelled
	v.str = s
	return v, true
}

func cutSign(s string) (rest string, negative bool) {
	if s != "" && (s[0] == '-' || s[0] == '+') {
		return s[1:], s[0] == '-'
	}
	return s, false
}

func cutDigits(s string) (digits, rest string) {
	i := 0
	for i < len(s) && isDigit(s[i]) {
		i++
	}
	return s[:i], s[i:]
}

// cutWholePart appends the digits before the decimal mark. Groups must be of three, and be set off all
// by the mark group or all by spaces.
func cutWholePart(digits []byte, s string, group byte) (_ []byte, rest string, ok bool) {
	head, rest := cutDigits(s)
	if len(head) > MaxNumberDigits {
		return digits, rest, false
	}
	digits = append(digits, head...)
	for spaced := spaceBytes(rest) > 0; rest != ""; {
		gap := 1
		if spaced {
			gap = spaceBytes(rest)
		}
		if gap == 0 || !spaced && rest[0] != group {
			break
		}
		var three string
		three, rest = cutDigits(rest[gap:])
		if len(three) != 3 || head == "" || len(head) > 3 || head[0] == '0' || len(digits) > MaxNumberDigits {
			return digits, rest, false
		}
		digits = append(digits, three...)
	}
	return digits, rest, true
}

// spaceBytes returns the size of the space that s starts with: a plain, no-break, narrow or thin one.
func spaceBytes(s string) int {
	switch {
	case strings.HasPrefix(s, " "):
		return 1
	case strings.HasPrefix(s, "\u00a0"):
		return 2
	case strings.HasPrefix(s, "\u202f"), strings.HasPrefix(s, "\u2009"):
		return 3
	}
	return 0
}

// isPhoneNumber tells +48 601 234 567 from a whole number with so many digits.
func isPhoneNumber(s string, digits int) bool {
	const leastDigits = 9
	return digits >= leastDigits && s[0] == '+' && strings.Trim(s[1:], "0123456789") != "" && !strings.ContainsAny(s, ".,")
}

// parseExponent reads what follows a number's digits: nothing, or an exponent.
func parseExponent(s string) (int, bool) {
	if s == "" {
		return 0, true
	}
	unsigned, negative := cutSign(s[1:])
	digits, rest := cutDigits(unsigned)
	if s[0]|0x20 != 'e' || digits == "" || len(digits) > 4 || rest != "" {
		return 0, false
	}
	exp := 0
	for i := range len(digits) {
		exp = exp*10 + int(digits[i]-'0')
	}
	if negative {
		exp = -exp
	}
	return exp, true
}

// Cell gives untyped text its kind: null if it is empty, a bool or a number if it spells one,
// and otherwise text. mark is as for ParseNumber.
func Cell(s string, mark byte) Value {
	if s == "" {
		return NullValue()
	}
	switch c := s[0]; {
	case MayBeNumber(s):
		if v, ok := ParseNumber(s, mark); ok {
			return v
		}
	case len(s) == 4 && c|0x20 == 't' && strings.EqualFold(s, "true"):
		return BoolOf(true)
	case len(s) == 5 && c|0x20 == 'f' && strings.EqualFold(s, "false"):
		return BoolOf(false)
	}
	return TextOf(s)
}

// ToNumber returns a number as it is, and text as the number that it spells.
func ToNumber(v Value) (Value, error) {
	if v.kind == Number {
		return v, nil
	}
	return spelledNumber(v)
}

func spelledNumber(v Value) (Value, error) {
	if v.kind != Text {
		return Value{}, fmt.Errorf("%s is %s, not a number", Describe(v), v.kind.WithArticle())
	}
	if n, ok := ParseNumber(v.str, '.'); ok {
		return n, nil
	}
	if strings.ContainsAny(v.str, ".,") && strings.ContainsAny(v.str, "0123456789") &&
		strings.Trim(v.str, "0123456789.,+-' \u00a0\u202f") == "" {
		return Value{}, fmt.Errorf("%s is not a number: its marks fit neither a decimal mark nor groups of thousands; "+
			"input.decimal names the decimal mark", Describe(v))
	}
	if word := strings.TrimSpace(v.str); word != "" && IsMissingMark(word) || strings.EqualFold(word, "none") {
		return Value{}, fmt.Errorf("%s is not a number; input.nulls names the cells that mean null", Describe(v))
	}
	if _, isAmount := ParseAmount(v.str, 0); isAmount {
		return Value{}, fmt.Errorf("%s is not a number, but an amount; number(x) reads it without its unit", Describe(v))
	}
	return Value{}, fmt.Errorf("%s is not a number", Describe(v))
}
