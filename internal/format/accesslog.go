package format

import (
	"errors"
	"strings"

	"github.com/riffle/riffle/internal/record"
)

// The fields of an access log, in the order of accessLogFields.
const (
	logHost = iota
	logUser
	logTime
	logMethod
	logPath
	logProtocol
	logStatus
	logBytes
	logReferer
	logAgent
	logFieldCount
)

func accessLogFields() []string {
	return []string{"host", "user", "time", "method", "path", "protocol", "status", "bytes", "referer", "agent"}
}

// accessLogReader reads the common and the combined log format, and ignores what a server adds after them:
//
//	host identity user [time] "request" status bytes "referer" "agent"
type accessLogReader struct {
	*columns
	spans [logFieldCount]span
}

func newAccessLogReader(o *Options) *accessLogReader {
	kinds := make([]record.Kind, logFieldCount)
	for i := range kinds {
		if i != logStatus && i != logBytes {
			kinds[i] = record.Text
		}
	}
	return &accessLogReader{columns: bindColumns(accessLogFields(), o, kinds)}
}

func (r *accessLogReader) decode(line string, row []record.Value) error {
	if lacking := r.cut(line); lacking != "" {
		return errors.New("not a line of an access log: it lacks " + lacking)
	}
	// The identity is "-" on all but a few servers, so here it has been pushed along.
	if strings.HasPrefix(r.spans[logUser].in(line), "- ") {
		return errors.New("not a line of a common or combined log: it has more than a host before its identity; input.pattern reads other layouts")
	}
	for i, cell := range r.spans {
		if cell.in(line) == "-" {
			r.spans[i] = span{}
		}
	}
	return r.columns.decode(line, r.spans[:], row)
}

// cut finds the fields of a line, or returns the first part that it lacks.
func (r *accessLogReader) cut(s string) (lacking string) {
	f := &r.spans
	clear(f[:])
	hostEnd := indexFrom(s, 0, ' ')
	identityEnd := indexFrom(s, min(hostEnd+1, len(s)), ' ')
	// A user's name may hold spaces.
	userBytes := strings.Index(s[identityEnd:], " [")
	if hostEnd == 0 || userBytes <= 0 {
		return "a host, an identity, a user and a [time]"
	}
	userEnd := identityEnd + userBytes
	timeEnd := indexFrom(s, userEnd, ']')
	request, i, ok := logQuoted(s, timeEnd+1)
	if !ok {
		return `a "request" after the [time]`
	}
	f[logHost], f[logUser], f[logTime] = spanOf(0, hostEnd), spanOf(identityEnd+1, userEnd), spanOf(userEnd+len(" ["), timeEnd)
	r.cutRequest(s, request)
	for field := logStatus; field <= logBytes; field++ {
		if byteAt(s, i) != ' ' {
			return "a status and a size"
		}
		end := indexFrom(s, i+1, ' ')
		if end == i+1 || s[i+1:end] != "-" && digitsEnd(s, i+1) != end {
			return "a status and a size"
		}
		f[field], i = spanOf(i+1, end), end
	}
	for field := logReferer; field <= logAgent && strings.HasPrefix(s[i:], ` "`); field++ {
		if f[field], i, ok = logQuoted(s, i); !ok {
			return "the quote that closes its " + accessLogFields()[field]
		}
	}
	return ""
}

// cutRequest divides "GET /a b HTTP/1.1". Servers also log what is no request; all that is the path.
func (r *accessLogReader) cutRequest(s string, request span) {
	path := request
	if method, _, found := strings.Cut(request.in(s), " "); found && isMethod(method) {
		r.spans[logMethod] = span{from: request.from, to: request.from + int32(len(method))}
		path.from += int32(len(method)) + 1
		if _, protocol, found := cutLast(path.in(s), ' '); found && strings.HasPrefix(protocol, "HTTP/") {
			r.spans[logProtocol] = span{from: path.to - int32(len(protocol)), to: path.to}
			path.to -= int32(len(protocol)) + 1
		}
	}
	r.spans[logPath] = path
}

func isMethod(s string) bool {
	for _, c := range []byte(s) {
		if c|0x20-'a' >= 26 && c != '-' && c != '_' {
			return false
		}
	}
	return s != ""
}

// logQuoted reads a space and a field in quotes, in which a backslash escapes the next byte.
func logQuoted(s string, i int) (cell span, end int, ok bool) {
	if byteAt(s, i) != ' ' || byteAt(s, i+1) != '"' {
		return span{}, 0, false
	}
	closing, escaped := closingQuote(s, i+2)
	cell = spanOf(i+2, closing)
	if escaped {
		cell.escapes = backslashes
	}
	return cell, closing + 1, closing < len(s)
}

// closingQuote returns the index of the first quote from i on that no backslash escapes, or len(s).
func closingQuote(s string, i int) (end int, escaped bool) {
	for ; i < len(s); i++ {
		if i = plainTextEnd(s, i); byteAt(s, i) == '"' {
			return i, escaped
		}
		if byteAt(s, i) == '\\' {
			escaped = true
			i++
		}
	}
	return len(s), escaped
}
