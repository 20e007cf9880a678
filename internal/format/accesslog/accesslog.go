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
		Name: format.AccessLog, Doc: "Apache and nginx logs, common, combined or vhost_combined: " + strings.Join(fieldNames(), ", ") + ".",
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
	logSite
	logPort
	logFieldCount
)

func fieldNames() []string {
	return []string{"host", "user", "time", "method", "path", "protocol", "status", "bytes", "referer", "agent", "site", "port"}
}

// reader reads the common and the combined log format, also with a virtual host in front, and ignores
// what a server adds after them:
//
//	site:port host identity user [time] "request" status bytes "referer" "agent"
type reader struct {
	format.LineScanner
	// Columns are all fields, and withoutSite those of a line that has no virtual host.
	*format.Columns
	withoutSite *format.Columns
	spans       [logFieldCount]format.Span
}

func newReader(o *format.Options) format.Reader {
	kinds := make([]record.Kind, logFieldCount)
	for i := range kinds {
		if i != logStatus && i != logBytes && i != logPort {
			kinds[i] = record.Text
		}
	}
	return &reader{LineScanner: format.LineScanner{Comment: o.Comment},
		Columns: format.BindColumns(fieldNames(), o, kinds), withoutSite: format.BindColumns(fieldNames()[:logSite], o, kinds)}
}

func (r *reader) Decode(line string, row []record.Value) error {
	clear(r.spans[:])
	namesEnd := strings.IndexByte(line, '[') - 1
	if format.ByteAt(line, namesEnd) != ' ' {
		namesEnd = strings.Index(line, " [")
	}
	if namesEnd < 0 {
		return errLacks(leadingNames)
	}
	if lacking := r.cut(line, namesEnd); lacking != "" {
		return errLacks(lacking)
	}
	columns, err := r.cutNames(line[:namesEnd])
	if err != nil {
		return err
	}
	for i, cell := range r.spans {
		if cell.In(line) == "-" {
			r.spans[i] = format.Span{}
		}
	}
	return columns.Fill(line, r.spans[:], row)
}

func errLacks(part string) error {
	return errors.New("not a line of an access log: it lacks " + part)
}

// cut finds the fields from the time on, or returns the first part that the line lacks.
func (r *reader) cut(s string, namesEnd int) (lacking string) {
	f := &r.spans
	timeEnd := format.IndexFrom(s, namesEnd, ']')
	request, i, ok := quotedField(s, timeEnd+1)
	if !ok {
		return `a "request" after the [time]`
	}
	f[logTime] = format.SpanOf(namesEnd+len(" ["), timeEnd)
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
	if !strings.HasPrefix(s[i:], ` "`) && strings.Contains(s[i:], `" "`) {
		return `its "referer" right after the size; input.pattern reads other layouts`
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
