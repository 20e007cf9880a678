package accesslog

import (
	"errors"
	"net/netip"
	"strings"

	"github.com/riffle/riffle/internal/format"
)

const leadingNames = "a host, an identity, a user and a [time]"

var errExtraNames = errors.New("not a line of a common, combined or vhost_combined log: " +
	"it has other names before its [time] than a host, an identity and a user; input.pattern reads other layouts")

// cutNames divides what stands before the time, and returns the columns that the line has.
func (r *reader) cutNames(s string) (*format.Columns, error) {
	// Nearly every line has just an IPv4 address or a name.
	if host, found := strings.CutSuffix(s, " - -"); found && isPlainHost(host) {
		r.spans[logHost] = format.SpanOf(0, len(host))
		return r.withoutSite, nil
	}
	if r.cutClient(s, 0) {
		return r.withoutSite, nil
	}
	if strings.Count(s, " ") < 2 {
		return nil, errLacks(leadingNames)
	}
	end := format.IndexFrom(s, 0, ' ')
	site, port, _ := strings.Cut(s[:end], ":")
	if site == "" || strings.Contains(site, ",") || !isPort(port) || !r.cutClient(s, end+1) {
		return nil, errExtraNames
	}
	r.spans[logSite], r.spans[logPort] = format.SpanOf(0, len(site)), format.SpanOf(end-len(port), end)
	return r.Columns, nil
}

// cutClient reports whether s holds a host, an identity and a user from start on, and nothing else.
func (r *reader) cutClient(s string, start int) bool {
	host, rest, _ := strings.Cut(s[start:], " ")
	identity, user, _ := strings.Cut(rest, " ")
	r.spans[logHost], r.spans[logUser] = format.SpanOf(start, start+len(host)), format.SpanOf(len(s)-len(user), len(s))
	switch {
	case !isHost(host) || identity == "" || user == "":
		return false
	case strings.Contains(user, " "):
		// A user's name may hold spaces. But the identity is "-" on all but a few servers, and
		// if that stands elsewhere, other names have pushed it along.
		return identity == "-" && !strings.HasPrefix(user, "- ") && !strings.HasSuffix(user, " -") && !strings.Contains(user, " - ")
	}
	return identity == "-" || !isAddress(identity)
}

func isPlainHost(s string) bool {
	for i := range len(s) {
		if s[i] <= ',' || s[i] == ':' {
			return false
		}
	}
	return s != ""
}

// isHost refuses a list of addresses, and one behind the file name that grep puts in front.
func isHost(s string) bool {
	if s == "" || strings.Contains(s, ",") {
		return false
	}
	if !strings.Contains(s, ":") || s == "unix:" || isAddress(s) {
		return true
	}
	// Some servers add the client's port, and not all of them put brackets around IPv6.
	address, port, _ := format.CutLast(s, ':')
	return isPort(port) && (!strings.Contains(address, ":") || isAddress(strings.Trim(address, "[]")))
}

func isAddress(s string) bool {
	_, err := netip.ParseAddr(s)
	return err == nil
}

func isPort(s string) bool { return s != "" && format.DigitsEnd(s, 0) == len(s) }
