package record

import (
	"fmt"
	"strings"
)

// ParseNumber reads the number that s spells, and keeps the spelling without the spaces around
// it. mark is the decimal mark, '.' or ','; the other of the two may group thousands.
// A number past MaxNumberDigits, in its digits or its power of ten, is not read.
func ParseNumber(s string, mark byte) (Value, bool) {
	if v, ok := parsePlain(s, mark); ok {
		return v, true
	}
	return parseSpelling(strings.Trim(s, " \t"), mark)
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
	rest, negative := cutSign(s)
	var buf [24]byte
	digits, rest, ok := cutWholePart(buf[:0], rest, '.'+','-mark)
	point := len(digits)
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

// cutWholePart appends the digits before the decimal mark. Groups must be of three.
func cutWholePart(digits []byte, s string, group byte) (_ []byte, rest string, ok bool) {
	head, rest := cutDigits(s)
	if len(head) > MaxNumberDigits {
		return digits, rest, false
	}
	digits = append(digits, head...)
	for rest != "" && rest[0] == group {
		var three string
		three, rest = cutDigits(rest[1:])
		if len(three) != 3 || head == "" || len(head) > 3 || head[0] == '0' || len(digits) > MaxNumberDigits {
			return digits, rest, false
		}
		digits = append(digits, three...)
	}
	return digits, rest, true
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
	case c <= '9':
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
	switch strings.ToLower(strings.TrimSpace(v.str)) {
	case "na", "n/a", "#n/a", "nan", "null", "none", "-":
		return Value{}, fmt.Errorf("%s is not a number; input.nulls names the cells that mean null", Describe(v))
	}
	return Value{}, fmt.Errorf("%s is not a number", Describe(v))
}
