package broker

import (
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/wire"
)

// The server has these two as well, but a client must not link it.

// Overlap reports whether some subject matches both filters.
func Overlap(a, b string) bool {
	return matchTokens(a, b, func(a, b string) bool { return a == ">" || b == ">" }, func(a, b string) bool { return a == "*" || b == "*" })
}

// Covers reports whether filter matches all that subject does.
func Covers(filter, subject string) bool {
	return matchTokens(filter, subject, func(f, _ string) bool { return f == ">" }, func(f, s string) bool { return f == "*" && s != ">" })
}

// matches reports whether one of some filters covers subject.
func matches(filters []string, subject string) bool {
	return slices.ContainsFunc(filters, func(filter string) bool { return Covers(filter, subject) })
}

// matchTokens pairs the tokens of a and b. Wildcards may match a pair with all that follows, or by itself.
func matchTokens(a, b string, rest, one func(a, b string) bool) bool {
	for {
		aToken, aRest, aGoesOn := strings.Cut(a, ".")
		bToken, bRest, bGoesOn := strings.Cut(b, ".")
		switch {
		case rest(aToken, bToken):
			return true
		case aToken != bToken && !one(aToken, bToken):
			return false
		case !aGoesOn || !bGoesOn:
			return aGoesOn == bGoesOn
		}
		a, b = aRest, bRest
	}
}

// Before reports whether m lies before one of the cuts, so that an earlier deployment has read it.
func (m *Message) Before(cuts []wire.Cut) bool {
	return slices.ContainsFunc(cuts, func(c wire.Cut) bool {
		return m.Sequence <= c.Through && Covers(c.Subject, m.Subject)
	})
}
