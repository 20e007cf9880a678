package model

import (
	"cmp"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"time"
)

// declaration is what a job says of an expression's values: text for `text(x)` and `types`, moment
// for the field of the input's time, and otherwise null.
type declaration = kind

var (
	amountSpelling = regexp.MustCompile(`^(-?)\$([\d,]+\.?\d*)(K?)$|^(\d+)%$`)
	twoReadings    = regexp.MustCompile(`^(03/04/2026|\d\d?/\d\d?/\d\d)$`)
	monthSpelling  = regexp.MustCompile(`^\d{4}-\d\d$`)
)

// asAmount is asNumber, and reads the amounts that the data has too.
func (v value) asAmount() (*big.Rat, error) {
	parts := amountSpelling.FindStringSubmatch(v.spelling)
	if v.kind != text || parts == nil {
		return v.asNumber()
	}
	return spelled(strings.NewReplacer(",", "", "K", "e3").Replace(strings.Join(parts[1:], ""))).exact, nil
}

// asDate reads the spellings of times that the data has.
func (v value) asDate() (value, bool) {
	for _, layout := range []string{time.RFC3339Nano, time.DateOnly, "2 Jan 2006", "01/02/2006"} {
		if t, err := time.Parse(layout, v.spelling); err == nil && v.kind == text && !twoReadings.MatchString(v.spelling) {
			return timeOf(t.UTC()), true
		}
	}
	return value{}, false
}

// asUnix reads a number in the unit that its size suggests.
func (v value) asUnix() (value, bool) {
	exact, err := v.asNumber()
	for _, unit := range [][2]string{{"1e17", "1"}, {"1e14", "1e3"}, {"1e11", "1e6"}, {"1e8", "1e9"}} {
		if err == nil && exact.Cmp(spelled(unit[0]).exact) >= 0 {
			scaled := new(big.Rat).Mul(exact, spelled(unit[1]).exact)
			nanoseconds := new(big.Int).Quo(scaled.Num(), scaled.Denom())
			t := time.Unix(0, nanoseconds.Int64()).UTC()
			return timeOf(t), nanoseconds.IsInt64() && t.Year() <= 2261
		}
	}
	return value{}, false
}

// orderKey returns what v orders as.
func (v value) orderKey(declared declaration) (_ value, err error) {
	if t, ok := v.asUnix(); ok && declared == moment {
		return t, nil
	}
	switch {
	case v.kind >= list:
		v.fields = slices.Clone(v.fields)
		for i := 0; i < len(v.fields) && err == nil; i++ {
			v.fields[i].value, err = v.fields[i].orderKey(declared)
		}
		return v, err
	case v.kind != text || declared == text:
		return v.unspelled(), nil
	case twoReadings.MatchString(v.spelling):
		return v, errRejected
	}
	if exact, err := v.asAmount(); err == nil {
		return shortest(exact), nil
	}
	if t, ok := v.asDate(); ok {
		return t, nil
	}
	return v, nil
}

// keyOf gives what e's values order as.
func keyOf(e expression) expression {
	return call("%s", func(args ...value) (value, error) { return args[0].orderKey(e.declared) }, e)
}

// compareKeys has other text after all else in a descending order too, and nulls last in both.
func compareKeys(a, b value, descending bool) int {
	tier := func(v value) int {
		return map[kind]int{text: map[bool]int{true: 1}[descending], null: 2}[v.kind]
	}
	if descending {
		return cmp.Or(cmp.Compare(tier(a), tier(b)), compare(b, a))
	}
	return cmp.Or(cmp.Compare(tier(a), tier(b)), compare(a, b))
}

func (v value) isMissingMark() bool {
	return v.kind == text && slices.Contains([]string{"", "n/a", "na", "-", "nan", "null", "#n/a", `\n`}, strings.ToLower(v.spelling))
}

// less is the order of `<`. It gives -1, 0 or 1, or null.
func less(a, b value, left, right declaration) (value, error) {
	both := func(k kind) bool { return a.kind == k && b.kind == k }
	switch {
	case a.kind == null || b.kind == null:
		return value{}, nil
	case both(number):
		return intOf(a.exact.Cmp(b.exact)), nil
	case both(text) && (left == text || right == text):
		return intOf(compare(a, b)), nil
	case a.kind >= list && equal(a, b):
		return intOf(0), nil
	}
	p, err := a.orderKey(left)
	q, other := b.orderKey(right)
	if err != nil || other != nil {
		return value{}, errRejected
	}
	// A number beside the input's time is read as that is.
	if t, ok := b.asUnix(); ok && q.kind == number && p.kind == moment && left == moment {
		q = t
	} else if t, ok := a.asUnix(); ok && p.kind == number && q.kind == moment && right == moment {
		p = t
	}
	missing := func(mark, beside value) bool {
		return mark.isMissingMark() && (beside.kind == number || beside.kind == moment)
	}
	switch {
	case p.kind == q.kind:
	case missing(p, q) || missing(q, p):
		return value{}, nil
	case both(text):
		return intOf(strings.Compare(besideMonth(a, p, b), besideMonth(b, q, a))), nil
	case a.kind == number || b.kind == number:
		x, err := a.asAmount()
		y, other := b.asAmount()
		if err != nil || other != nil {
			return value{}, errRejected
		}
		return intOf(x.Cmp(y)), nil
	}
	return intOf(compare(p, q)), nil
}

// besideMonth spells a date as a year or a month such as 2026-03 is, if it stands beside one.
func besideMonth(v, key, other value) string {
	isPrefix := monthSpelling.MatchString(other.spelling) || monthSpelling.MatchString(other.spelling+"-01")
	if isPrefix && key.kind == moment && !monthSpelling.MatchString(v.spelling[:7]) {
		return key.at.Format(time.DateOnly)
	}
	return v.spelling
}

// comparison is < or >=.
func comparison(operator string, a, b expression) expression {
	return call("(%s "+operator+" %s)", func(args ...value) (value, error) {
		sign, err := less(args[0], args[1], a.declared, b.declared)
		if sign.kind == null {
			return sign, err
		}
		return boolOf(sign.exact.Sign() < 0 == (operator == "<")), nil
	}, a, b)
}

// compareRecords goes field by field. Spellings count where they stand.
func compareRecords(a, b row) int { return compare(objectOf(a.fields), objectOf(b.fields)) }

// breakTie orders records whose terms tie.
func breakTie(a, b row) int {
	byValue := compare(objectOf(a.fields).respelled(value.unspelled), objectOf(b.fields).respelled(value.unspelled))
	if byValue != 0 {
		return byValue
	}
	return cmp.Or(compareRecords(a, b), compareOrigins(a, b))
}

// compareOrigins has those with no time first.
func compareOrigins(a, b row) int {
	return cmp.Or(compare(a.origin.time, b.origin.time), slices.Compare(a.origin.path, b.origin.path))
}

// order is what `sort`, `top` and `nest` order by.
type order struct {
	// terms give keys.
	terms      []expression
	descending []bool
}

func (d *drawer) order() (o order) {
	o.terms = some(d.t, 1, 2, func() expression {
		e, _ := d.anything()
		o.descending = append(o.descending, oneIn(d.t, 2, "descending"))
		return keyOf(e)
	})
	return o
}

func (o order) yaml() string {
	var terms []string
	for i, e := range o.terms {
		terms = append(terms, "'"+e.source+map[bool]string{false: " asc'", true: " desc'"}[o.descending[i]])
	}
	return flowList(terms)
}

func (o order) compare(a, b row) int {
	for i, e := range o.terms {
		if c := compareKeys(e.of(a), e.of(b), o.descending[i]); c != 0 {
			return c
		}
	}
	return 0
}

// ties returns the rows in order, cut where their terms differ.
func (o order) ties(rows []row) [][]row {
	all := groups(rows, o.compare)
	for _, tied := range all {
		slices.SortFunc(tied, breakTie)
	}
	return all
}

func (o order) sorted(rows []row) []row { return slices.Concat(o.ties(rows)...) }
