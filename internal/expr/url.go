package expr

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/riffle/riffle/internal/record"
)

// hostAndPort starts the target of a CONNECT, whose host package url would take for a scheme.
var hostAndPort = regexp.MustCompile(`^(?:localhost|[\w-]+\.[\w.-]+|\[[\w:.]+\]):\d+(?:/|$)`)

// splitURL leaves the query and the fragment as they are written. Logs have URLs with a stray
// percent sign, which package url refuses, and which here stands for itself.
func splitURL(s string) (u *url.URL, query, fragment string, err error) {
	s, fragment, _ = strings.Cut(strings.TrimSpace(s), "#")
	s, query, _ = strings.Cut(s, "?")
	if !strings.HasPrefix(s, "/") && !strings.Contains(s, "://") && hostAndPort.MatchString(s) {
		s = "//" + s
	}
	u, err = url.Parse(s)
	if _, stray := errors.AsType[url.EscapeError](err); stray || err == nil && !utf8.ValidString(u.Host+u.Path+u.User.Username()) {
		u, err = url.Parse(strings.ReplaceAll(s, "%", "%25"))
	}
	return u, query, fragment, err
}

// unescaped returns s as it is if its escapes give no text.
func unescaped(s string, unescape func(string) (string, error)) string {
	if plain, err := unescape(s); err == nil && utf8.ValidString(plain) {
		return plain
	}
	return s
}

func buildURL(c *compiler, args []operand) Eval {
	unreadable := c.unreadable(func(v record.Value) error {
		_, _, _, err := splitURL(v.Str())
		return fmt.Errorf("%s is not a URL: %.200w", record.Describe(v), errors.Unwrap(err))
	})
	return onText(args[0].eval, func(e *Env, s string) record.Value {
		u, query, fragment, err := splitURL(s)
		if err != nil || isBlank(record.TextOf(s)) {
			return unreadable(e, record.TextOf(s))
		}
		port := record.NullValue()
		if n, err := strconv.ParseInt(u.Port(), 10, 64); err == nil {
			port = record.Int(n)
		}
		parameters := e.queryObject(query)
		start := len(e.draft)
		e.pushField("scheme", textOrNull(u.Scheme))
		e.pushField("user", textOrNull(u.User.Username()))
		e.pushField("host", textOrNull(strings.ToLower(u.Hostname())))
		e.pushField("port", port)
		e.pushField("path", record.TextOf(cmp.Or(u.Path, u.Opaque)))
		e.pushField("query", parameters)
		e.pushField("fragment", textOrNull(unescaped(fragment, url.PathUnescape)))
		return e.finish(start, record.Object)
	})
}

// queryObject keeps the order of the parameters, and the first of those with one name.
func (e *Env) queryObject(query string) record.Value {
	// bytesPerName is about what the set takes for one.
	const bytesPerName = 64
	start, seen := len(e.draft), map[string]bool{}
	for parameter := range strings.SplitSeq(query, "&") {
		if !e.visit() || !e.room(len(seen)*bytesPerName) {
			break
		}
		name, value, _ := strings.Cut(parameter, "=")
		if name = unescaped(name, url.QueryUnescape); name != "" && !seen[name] {
			seen[name] = true
			e.pushField(name, record.TextOf(unescaped(value, url.QueryUnescape)))
		}
	}
	return e.finish(start, record.Object)
}

func (e *Env) pushField(name string, v record.Value) {
	if e.push(record.TextOf(name)) {
		e.push(v)
	}
}

func textOrNull(s string) record.Value {
	if s == "" {
		return record.NullValue()
	}
	return record.TextOf(s)
}
