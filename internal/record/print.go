package record

import (
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// AppendText writes v as text functions see it: text as it is, a number as spelled, a time in
// RFC 3339, null as nothing, and the rest as JSON.
func AppendText(dst []byte, v Value) []byte {
	if v.kind >= List {
		// Built apart, so that dst does not escape through AppendJSON's recursion.
		return append(dst, AppendJSON(nil, v)...)
	}
	return appendScalar(dst, v)
}

func appendScalar(dst []byte, v Value) []byte {
	switch v.kind {
	case Text:
		return append(dst, v.str...)
	case Number:
		if v.str != "" {
			return append(dst, v.str...)
		}
		return v.appendShortest(dst)
	case Time:
		t := v.Instant().UTC()
		if v.exp != 0 {
			t = t.In(time.FixedZone("", int(v.exp)*60))
		}
		return t.AppendFormat(dst, time.RFC3339Nano)
	case Bool:
		return strconv.AppendBool(dst, v.IsTrue())
	default:
		return dst
	}
}

// AppendJSON writes v as JSON. A number whose spelling JSON lacks, or reads otherwise, is
// written as a string.
func AppendJSON(dst []byte, v Value) []byte {
	switch v.kind {
	case Null:
		return append(dst, "null"...)
	case Text:
		return AppendJSONString(dst, v.str)
	case Time:
		return append(appendScalar(append(dst, '"'), v), '"')
	case List:
		dst = append(dst, '[')
		for rest := v.str; rest != ""; {
			if dst, rest = appendEncodedJSON(dst, rest); rest != "" {
				dst = append(dst, ',')
			}
		}
		return append(dst, ']')
	case Object:
		dst = append(dst, '{')
		for rest := v.str; rest != ""; {
			dst, rest = appendEncodedJSON(dst, rest)
			if dst, rest = appendEncodedJSON(append(dst, ':'), rest); rest != "" {
				dst = append(dst, ',')
			}
		}
		return append(dst, '}')
	default:
		if v.QuotedInJSON() {
			return AppendJSONString(dst, v.str)
		}
		return appendScalar(dst, v)
	}
}

// QuotedInJSON reports whether v is a number whose spelling JSON lacks, or reads otherwise.
func (v Value) QuotedInJSON() bool { return v.flags&respelled != 0 && v.unfitForJSON() }

func (v Value) unfitForJSON() bool { return !IsJSONNumber(v.str) || v.groupsWithPoint() }

// groupsWithPoint reports whether a number was read with a decimal comma, so that its spelling,
// such as 1.000, would mean another number in JSON.
func (v Value) groupsWithPoint() bool {
	_, after, _ := strings.Cut(v.str, ".")
	if group, _ := cutDigits(after); len(group) != 3 || v.num == 0 {
		return false
	}
	other, ok := ParseNumber(v.str, '.')
	return !ok || CompareNumbers(v, other) != 0
}

// AppendJSONString writes s, which is UTF-8, as a JSON string. Control characters are escaped,
// those of Latin-1 too, so that JSON is safe to print on a terminal.
func AppendJSONString(dst []byte, s string) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	from := 0
	for i := plainPrefix(s); i < len(s); i++ {
		c := s[i]
		latinControl := c == 0xC2 && i+1 < len(s) && s[i+1] < 0xA0
		if c >= ' ' && c != '"' && c != '\\' && c != 0x7F && !latinControl {
			continue
		}
		dst = append(dst, s[from:i]...)
		if latinControl {
			i++
			c = s[i]
		}
		from = i + 1
		switch c {
		case '"', '\\':
			dst = append(dst, '\\', c)
		case '\n':
			dst = append(dst, `\n`...)
		case '\r':
			dst = append(dst, `\r`...)
		case '\t':
			dst = append(dst, `\t`...)
		default:
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
	}
	return append(append(dst, s[from:]...), '"')
}

// IsJSONNumber reports whether s is a number in JSON's grammar.
func IsJSONNumber(s string) bool {
	if s != "" && s[0] == '-' {
		s = s[1:]
	}
	digits, s := cutDigits(s)
	if digits == "" || digits[0] == '0' && len(digits) > 1 {
		return false
	}
	if s != "" && s[0] == '.' {
		if digits, s = cutDigits(s[1:]); digits == "" {
			return false
		}
	}
	if s != "" && s[0]|0x20 == 'e' {
		s, _ = cutSign(s[1:])
		digits, s = cutDigits(s)
	}
	return digits != "" && s == ""
}

// String returns v as JSON.
func (v Value) String() string { return string(AppendJSON(nil, v)) }

// Describe returns v for a message: as JSON, and cut short if it is long.
func Describe(v Value) string {
	const maxBytes = 60
	s := v.String()
	if len(s) <= maxBytes {
		return s
	}
	end := maxBytes
	for end > 0 && !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end] + "…"
}

// WithArticle names the kind as a sentence would: "a list", "text".
func (k Kind) WithArticle() string {
	switch k {
	case Null, Text:
		return k.String()
	case Object:
		return "an object"
	default:
		return "a " + k.String()
	}
}
