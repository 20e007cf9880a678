package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

type kind int

// The kinds, in the order in which they sort.
const (
	null kind = iota
	boolean
	number
	moment
	text
	list
	object
)

// errRejected stands for every cause. Their wording is for other tests.
var errRejected = errors.New("rejected")

type value struct {
	kind kind
	// spelling is set for all scalars but null.
	spelling string
	exact    *big.Rat
	// typed is set for a number from JSON that is not in its shortest spelling.
	typed bool
	at    time.Time
	// fields are an object's or, with no names, a list's elements.
	fields []field
}

type field struct {
	name string
	value
}

var (
	numberSpelling     = regexp.MustCompile(`^-?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$`)
	jsonNumberSpelling = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?(e[-+]?\d+)?$`)
)

func textOf(s string) value { return value{kind: text, spelling: s} }
func boolOf(b bool) value   { return value{kind: boolean, spelling: strconv.FormatBool(b)} }
func intOf(n int) value     { return spelled(strconv.Itoa(n)) }
func timeOf(t time.Time) value {
	return value{kind: moment, spelling: t.Format(time.RFC3339Nano), at: t}
}

func objectOf(fields []field) value { return value{kind: object, fields: fields} }

func listOf(elements ...value) value {
	v := value{kind: list}
	for _, element := range elements {
		v.fields = append(v.fields, field{value: element})
	}
	return v
}

func spelled(s string) value {
	exact, _ := new(big.Rat).SetString(s)
	return value{kind: number, spelling: s, exact: exact}
}

// computed rounds a result as the manual says, and gives it its shortest spelling.
func computed(r *big.Rat) (value, error) {
	places, finite := r.FloatPrec()
	digits := strings.NewReplacer("-", "", ".", "").Replace(r.FloatString(places))
	if significant := strings.Trim(digits, "0"); !finite || len(significant) > 18 && (places > 0 || len(digits) > 38) {
		f, _ := r.Float64()
		r = spelled(strconv.FormatFloat(f, 'e', -1, 64)).exact
	}
	if f, _ := new(big.Rat).Set(r).Float64(); math.IsInf(f, 0) {
		return value{}, errRejected
	}
	return shortest(r), nil
}

// shortest has an exponent where JavaScript has, but not for an integer with more digits than a float.
func shortest(r *big.Rat) value {
	if r.IsInt() && r.Num().IsInt64() {
		return value{kind: number, spelling: strconv.FormatInt(r.Num().Int64(), 10), exact: r}
	}
	places, _ := r.FloatPrec()
	plain := r.FloatString(places)
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(plain, "-"), ".")
	digits := strings.Trim(whole+fraction, "0")
	power := len(strings.TrimLeft(whole+fraction, "0")) - len(fraction) - 1
	if r.Sign() == 0 || power >= -6 && (power < 21 || len(digits) > 17 && power < 38) {
		return spelled(plain)
	}
	return spelled(fmt.Sprintf("%s%se%+d", plain[:max(-r.Sign(), 0)], strings.TrimSuffix(digits[:1]+"."+digits[1:], "."), power))
}

// unspelled gives a number its shortest spelling.
func (v value) unspelled() value {
	if v.kind == number {
		return shortest(v.exact)
	}
	return v
}

// respelled applies respell at any depth.
func (v value) respelled(respell func(value) value) value {
	v.fields = slices.Clone(v.fields)
	for i, f := range v.fields {
		v.fields[i].value = f.respelled(respell)
	}
	return respell(v)
}

// asKey returns the group that v is in.
func (v value) asKey() value {
	return v.respelled(func(v value) value {
		if v.typed {
			return v.unspelled()
		}
		return v
	})
}

func (v value) isEmpty() bool { return v.kind == null || v.kind == text && v.spelling == "" }

func (v value) isTrue() bool { return v.kind == boolean && v.spelling == "true" }

// asNumber reads text as the number that it spells.
func (v value) asNumber() (*big.Rat, error) {
	switch {
	case v.kind == number:
		return v.exact, nil
	case v.kind == text && numberSpelling.MatchString(v.spelling):
		return spelled(v.spelling).exact, nil
	}
	return nil, errRejected
}

func (v value) get(name string) value {
	if i := slices.IndexFunc(v.fields, func(f field) bool { return f.name == name }); i >= 0 && v.kind == object {
		return v.fields[i].value
	}
	return value{}
}

// compare is the one total order of values.
func compare(a, b value) int {
	switch {
	case a.kind != b.kind:
		return cmp.Compare(a.kind, b.kind)
	case a.kind >= list:
		return slices.CompareFunc(a.fields, b.fields, func(x, y field) int {
			return cmp.Or(strings.Compare(x.name, y.name), compare(x.value, y.value))
		})
	case a.kind == number && a.exact.Cmp(b.exact) != 0:
		return a.exact.Cmp(b.exact)
	case a.kind == moment:
		return a.at.Compare(b.at)
	}
	return cmp.Or(strings.Compare(a.spelling, b.spelling), strings.Compare(strconv.FormatBool(a.typed), strconv.FormatBool(b.typed)))
}

// equal is == for values that are not both empty.
func equal(a, b value) bool {
	switch {
	case a.kind == number && b.kind == number:
		return a.exact.Cmp(b.exact) == 0
	case min(a.kind, b.kind) == number && max(a.kind, b.kind) == text:
		return a.spelling == b.spelling || a.asKey().spelling == b.asKey().spelling
	case min(a.kind, b.kind) == boolean && max(a.kind, b.kind) == text:
		return strings.EqualFold(a.spelling, b.spelling)
	case a.kind == b.kind && a.kind >= list:
		return slices.EqualFunc(a.fields, b.fields, func(x, y field) bool { return x.name == y.name && equal(x.value, y.value) })
	}
	return compare(a, b) == 0
}

// text is what text functions see.
func (v value) text() string {
	if v.kind == null || v.kind >= list {
		return v.json()
	}
	return v.spelling
}

func (v value) json() string {
	switch {
	case v.kind == null:
		return "null"
	case v.kind == boolean || v.kind == number && jsonNumberSpelling.MatchString(v.spelling):
		return v.spelling
	case v.kind < list:
		quoted, _ := json.Marshal(v.spelling)
		return string(quoted)
	}
	var parts []string
	for _, f := range v.fields {
		parts = append(parts, f.json())
		if v.kind == object {
			parts[len(parts)-1] = textOf(f.name).json() + ":" + parts[len(parts)-1]
		}
	}
	if v.kind == list {
		return "[" + strings.Join(parts, ",") + "]"
	}
	return "{" + strings.Join(parts, ",") + "}"
}
