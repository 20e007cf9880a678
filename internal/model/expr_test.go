package model

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"unicode/utf8"
)

// expression is one of a job, as text and as what it gives.
type expression struct {
	source   string
	eval     func(row) (value, error)
	declared declaration
}

// named is an expression that makes a field.
type named struct {
	name string
	expression
}

func (e expression) quoted() string { return "'" + e.source + "'" }
func (n named) entry() string       { return n.name + ": " + n.quoted() }

// of is eval for a row that is known to be fit.
func (e expression) of(r row) value {
	v, err := e.eval(r)
	if err != nil {
		panic(e.source + " fails on " + r.shown().json())
	}
	return v
}

// fit returns a step's apply that passes on the rows for which no expression fails.
func fit(all ...expression) func(row) ([]row, error) {
	return func(r row) ([]row, error) {
		for _, e := range all {
			if _, err := e.eval(r); err != nil {
				return nil, err
			}
		}
		return []row{r}, nil
	}
}

func (d *drawer) named(name string) expression {
	return expression{name, func(r row) (value, error) { return r.shown().get(name), nil }, d.declared[name]}
}

// like gives e what is declared of the first of some others that has anything.
func (e expression) like(others ...expression) expression {
	for _, other := range others {
		e.declared = cmp.Or(e.declared, other.declared)
	}
	return e
}

func constant(v value) expression {
	return expression{source: v.json(), eval: func(row) (value, error) { return v, nil }}
}

// call evaluates all arguments, and then f.
func call(format string, f func(args ...value) (value, error), args ...expression) expression {
	sources := make([]any, len(args))
	for i, arg := range args {
		sources[i] = arg.source
	}
	return expression{source: fmt.Sprintf(format, sources...), eval: func(r row) (_ value, err error) {
		values := make([]value, len(args))
		for i, arg := range args {
			if values[i], err = arg.eval(r); err != nil {
				return value{}, err
			}
		}
		return f(values...)
	}}
}

// strict is call for a function that gives null on null.
func strict(format string, f func(args ...value) (value, error), args ...expression) expression {
	return call(format, func(values ...value) (value, error) {
		for _, v := range values {
			if v.kind == null {
				return v, nil
			}
		}
		return f(values...)
	}, args...)
}

func numeric(operator string, a, b expression) expression {
	return strict("(%s "+operator+" %s)", func(args ...value) (value, error) {
		x, err := args[0].asNumber()
		y, other := args[1].asNumber()
		result := new(big.Rat)
		switch {
		case err != nil || other != nil:
			return value{}, errRejected
		case operator == "+":
			return computed(result.Add(x, y))
		case operator == "-":
			return computed(result.Sub(x, y))
		case operator == "*":
			return computed(result.Mul(x, y))
		case y.Sign() == 0:
			return value{}, nil
		default:
			return computed(result.Quo(x, y))
		}
	}, a, b)
}

// choice evaluates first, and then the expression that next picks.
func choice(source string, first expression, next func(value) expression) expression {
	return expression{source: source, eval: func(r row) (value, error) {
		v, err := first.eval(r)
		if err != nil {
			return value{}, err
		}
		return next(v).eval(r)
	}}
}

// logic is `or` if decisive is true, and otherwise `and`.
func logic(decisive bool, a, b expression) expression {
	decides := func(v value) bool { return v.kind == boolean && v.isTrue() == decisive }
	operator := map[bool]string{true: " or ", false: " and "}[decisive]
	return choice("("+a.source+operator+b.source+")", a, func(left value) expression {
		if decides(left) {
			return constant(left)
		}
		return call("%s", func(right ...value) (value, error) {
			if left.kind == null && !decides(right[0]) {
				return left, nil
			}
			return right[0], nil
		}, b)
	})
}

func (d *drawer) field() expression { return d.named(pick(d.t, "field", d.fields...)) }

// likely returns a field that most likely has numbers or lists, as wanted.
func (d *drawer) likely(wanted kind) expression {
	var fitting []string
	for _, name := range d.fields {
		if d.kinds[name] == wanted {
			fitting = append(fitting, name)
		}
	}
	if fitting == nil || !d.careful && oneIn(d.t, 10, "unlikely field") {
		fitting = d.fields
	}
	e := d.named(pick(d.t, "field", fitting...))
	if d.careful && wanted == number && e.source != "id" && e.source != "n" {
		return asNumber(guardedNumber, e)
	}
	return e
}

func (d *drawer) smallNumber() expression {
	return constant(spelled(pick(d.t, "constant", "2", "7", "0", "0.1", "3")))
}

func (d *drawer) literal() value {
	return pick(d.t, "literal", value{}, intOf(7), textOf("007"), textOf("a"), textOf(""), textOf("7"), textOf("7.0"), boolOf(true), textOf("TRUE"))
}

const guardedNumber = "(number(%s) ?? null)"

func asNumber(form string, e expression) expression {
	return call(form, func(args ...value) (value, error) {
		exact, err := args[0].asAmount()
		switch {
		case err == nil:
			return shortest(exact), nil
		case form != guardedNumber && !args[0].isEmpty():
			return value{}, err
		}
		return value{}, nil
	}, e)
}

// safeNumber fails on no row.
func (d *drawer) safeNumber() expression { return asNumber(guardedNumber, d.likely(number)) }

func (d *drawer) number() expression {
	switch operator := pick(d.t, "number", "", "", "+", "-", "*", "/", "", "number"); operator {
	case "":
		return d.likely(number)
	case "number":
		if d.careful {
			return asNumber(guardedNumber, d.field())
		}
		return asNumber(pick(d.t, "guard", guardedNumber, "number(%s)"), d.field())
	case "+":
		return numeric(operator, d.likely(number), d.likely(number))
	case "-":
		// The model has no arithmetic on times, and text that spells one may stand before a minus.
		return numeric(operator, d.smallNumber(), d.likely(number))
	default:
		return numeric(operator, d.likely(number), d.smallNumber())
	}
}

func (d *drawer) condition() expression {
	switch operator := pick(d.t, "condition", "!=", "<", ">=", "!=", ">=", "==", "or", "and", "not", "in"); operator {
	case "<", ">=":
		if !d.careful && oneIn(d.t, 3, "any kinds") {
			return comparison(operator, d.field(), pick(d.t, "other", d.field(), constant(textOf("10")), constant(textOf("2026-03")), constant(textOf("2026-03-28"))))
		}
		return comparison(operator, d.number(), d.smallNumber())
	case "in":
		among := []value{d.literal(), d.literal()}
		return call("(%s in %s)", func(args ...value) (value, error) {
			found := slices.ContainsFunc(among, func(v value) bool { return equal(args[0], v) || args[0].kind == null && v.isEmpty() })
			if !found && args[0].kind == null {
				return value{}, nil
			}
			return boolOf(found), nil
		}, d.field(), constant(listOf(among...)))
	case "or", "and":
		return logic(operator == "or", d.condition(), d.condition())
	case "not":
		return strict("(not %s)", func(args ...value) (value, error) { return boolOf(!args[0].isTrue()), nil }, d.condition())
	default:
		other := pick(d.t, "other", constant(d.literal()), constant(d.literal()), d.field())
		return call("(%s "+operator+" %s)", func(args ...value) (value, error) {
			bothEmpty := args[0].isEmpty() && args[1].isEmpty() && other.source != "null"
			return boolOf((bothEmpty || equal(args[0], args[1])) == (operator == "==")), nil
		}, d.field(), other)
	}
}

// anything returns an expression, and the kind that it most likely gives.
func (d *drawer) anything() (expression, kind) {
	switch pick(d.t, "expression", "field", "field", "number", "field", "condition", "??", "?:", "text", "window", "declared") {
	case "number":
		return d.number(), number
	case "condition":
		return d.condition(), boolean
	case "??":
		a, b := d.field(), d.field()
		return choice("("+a.source+" ?? "+b.source+")", a, func(v value) expression {
			return map[bool]expression{true: b, false: a}[v.kind == null]
		}).like(a, b), d.kinds[a.source]
	case "?:":
		c, a, b := d.condition(), d.number(), d.field()
		return choice("("+c.source+" ? "+a.source+" : "+b.source+")", c, func(v value) expression {
			return map[bool]expression{true: a, false: b}[v.isTrue()]
		}).like(a, b), number
	case "declared":
		e := strict("text(%s)", func(args ...value) (value, error) { return textOf(args[0].text()), nil }, d.field())
		e.declared = text
		return e, text
	case "text":
		return strict("len(upper(text(%s)))", func(args ...value) (value, error) {
			return intOf(utf8.RuneCountInString(strings.ToUpper(args[0].text()))), nil
		}, d.field()), number
	case "window":
		if d.windowShown {
			name := pick(d.t, "bound", "window_start", "window_end")
			// The model has no arithmetic on times, so this must not spell one.
			return strict(`concat("at ", %s)`, func(args ...value) (value, error) { return textOf("at " + args[0].text()), nil }, d.named(name)), text
		}
	}
	e := d.field()
	return e, d.kinds[e.source]
}
