package broker

import "strings"

// The server has these two as well, but a client must not link it.

// overlap reports whether some subject matches both filters.
func overlap(a, b string) bool {
	return matchTokens(a, b, func(a, b string) bool { return a == ">" || b == ">" }, func(a, b string) bool { return a == "*" || b == "*" })
}

// covers reports whether filter matches all that subject does.
func covers(filter, subject string) bool {
	return matchTokens(filter, subject, func(f, _ string) bool { return f == ">" }, func(f, s string) bool { return f == "*" && s != ">" })
}

// matchTokens pairs the tokens of a and b. Wildcards may match a pair with all that follows, or by itself.
func matchTokens(a, b string, rest, one func(a, b string) bool) bool {
	as, bs := strings.Split(a, "."), strings.Split(b, ".")
	for i := range min(len(as), len(bs)) {
		if rest(as[i], bs[i]) {
			return true
		} else if as[i] != bs[i] && !one(as[i], bs[i]) {
			return false
		}
	}
	return len(as) == len(bs)
}
