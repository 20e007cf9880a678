// Package accesslog is the format access-log.
package accesslog

import (
	"errors"
	"strings"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
)

// Format describes access-log.
func Format() format.Description {
	return format.Description{
		Name: format.AccessLog, Doc: "Apache and nginx logs, common or combined: " + strings.Join(fieldNames(), ", ") + ".",
		Split: func(s *format.Source) (format.Cutter, error) {
			return s.Lines(), s.Mismatch(fieldNames(), format.FromFormat)
		},
		NewReader: newReader,
	}
}

// The fields of an access log, in the order of fieldNames.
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

func fieldNames() []string {
	return []string{"host", "user", "time", "method", "path", "protocol", "status", "bytes", "referer", "agent"}
}

// reader reads the common and the combined log format, and ignores what a server adds after them:
//
//	host identity user [time] "request" status bytes "referer" "agent"
type reader struct {
	format.LineScanner
	*format.Columns
	spans [logFieldCount]format.Span
}

func newReader(o *format.Options) format.Reader {
	kinds := make([]record.Kind, logFieldCount)
	for i := range kinds {
		if i != logStatus && i != logBytes {
			kinds[i] = record.Text
		}
	}
	return &reader{LineScanner: format.LineScanner{Comment: o.Comment}, Columns: format.BindColumns(fieldNames(), o, kinds)}
}

func (r *reader) Decode(line string, row []record.Value) error {
	if lacking := r.cut(line); lacking != "" {
		return errors.New("not a line of an access log: it lacks " + lacking)
	}
	// The identity is "-" on all but a few servers, so here it has been pushed along.
	if strings.HasPrefix(r.spans[logUser].In(line), "- ") {
		return errors.New("not a line of a common or combined log: it has more than a host before its identity; input.pattern reads other layouts")
	}
	for i, cell := range r.spans {
		if cell.In(line) == "-" {
			r.spans[i] = format.Span{}
		}
	}
	return r.Fill(line, r.spans[:], row)
}

// cut finds the fields of a line, or returns the first part that it lacks.
func (r *reader) cut(s string) (lacking string) {
	f := &r.spans
	clear(f[:])
	hostEnd := format.IndexFrom(s, 0, ' ')
	identityEnd := format.IndexFrom(s, min(hostEnd+1, len(s)), ' ')
	// A user's name may hold spaces.
	userBytes := strings.Index(s[identityEnd:], " [")
	if hostEnd == 0 || userBytes <= 0 {
		return "a host, an identity, a user and a [time]"
	}
	userEnd := identityEnd + userBytes
	timeEnd := format.IndexFrom(s, userEnd, ']')
	request, i, ok := quotedField(s, timeEnd+1)
	if !ok {
		return `a "request" after the [time]`
	}
	f[logHost], f[logUser], f[logTime] = format.SpanOf(0, hostEnd), format.SpanOf(identityEnd+1, userEnd), format.SpanOf(userEnd+len(" ["), timeEnd)
	r.cutRequest(s, request)
	for field := logStatus; field <= logBytes; field++ {
		if format.ByteAt(s, i) != ' ' {
			return "a status and a size"
		}
		end := format.IndexFrom(s, i+1, ' ')
		if end == i+1 || s[i+1:end] != "-" && format.DigitsEnd(s, i+1) != end {
			return "a status and a size"
		}
		f[field], i = format.SpanOf(i+1, end), end
	}
	for field := logReferer; field <= logAgent && strings.HasPrefix(s[i:], ` "`); field++ {
		if f[field], i, ok = quotedField(s, i); !ok {
			return "the quote that closes its " + fieldNames()[field]
		}
	}
	return ""
}

// cutRequest divides "GET /a b HTTP/1.1". Servers also log what is no request; all that is the path.
func (r *reader) cutRequest(s string, request format.Span) {
	path := request
	if method, _, found := strings.Cut(request.In(s), " "); found && isMethod(method) {
		r.spans[logMethod] = format.Span{From: request.From, To: request.From + int32(len(method))}
		path.From += int32(len(method)) + 1
		if _, protocol, found := format.CutLast(path.In(s), ' '); found && strings.HasPrefix(protocol, "HTTP/") {
			r.spans[logProtocol] = format.Span{From: path.To - int32(len(protocol)), To: path.To}
			path.To -= int32(len(protocol)) + 1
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

// quotedField reads a space and a field in quotes, in which a backslash escapes the next byte.
func quotedField(s string, i int) (cell format.Span, end int, ok bool) {
	if format.ByteAt(s, i) != ' ' || format.ByteAt(s, i+1) != '"' {
		return format.Span{}, 0, false
	}
	closing, escaped := format.ClosingQuote(s, i+2)
	cell = format.SpanOf(i+2, closing)
	if escaped {
		cell.Escapes = format.Backslashes
	}
	return cell, closing + 1, closing < len(s)
}
