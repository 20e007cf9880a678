// Package starter writes a first job for a sample of records.
//
// The job loads, and passes the test that it comes with. It holds the sample's field names, as text
// whatever they are, and none of its values. Nothing here does I/O.
package starter

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/formats"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/times"
)

// Bounds on what is studied.
const (
	maxRecords   = 1000
	maxFields    = 200
	maxDepth     = 3
	maxNameBytes = 200
)

// Sample is what some records showed.
type Sample struct {
	// format is empty if the job can leave it to the file's name.
	format format.Name
	// columns name those of a table that has no header.
	columns []string
	// decimal is the mark with which a table was read, if that is not separated by commas.
	decimal byte
	// lists are the paths of the lists that wrap the records, each within an element of the one before.
	lists [][]string
	// plain is set for lines of text that have no fields.
	plain  bool
	fields []*field
}

type field struct {
	path []string
	// wrapped says that the path starts at an element of a list.
	wrapped bool
	// kind is that of all values but the nulls, unless mixed is set.
	kind  record.Kind
	mixed bool
	// doubtful says that it has a number such as 1.234.
	doubtful bool
	// filled counts the values, and times those that spell a time.
	filled, times int
	distinct      map[string]bool
}

// Example returns a sample of web requests.
func Example() *Sample {
	sample, _ := Study(format.Chunk{Dialect: format.Dialect{Format: format.JSONL},
		Data: []byte(`{"ts":"2026-03-01T10:00:00Z","url":"/","bytes":512}`)}, Implied) // the record is valid
	return sample
}

// Basis is where a chunk's format comes from.
type Basis uint8

const (
	// Implied is by a file's name, or is that of standard input. A run comes to the same.
	Implied Basis = iota
	// Named is by the user.
	Named
	// Assumed is text, for a file whose name says nothing.
	Assumed
)

// Study reads the first records of a chunk. Unless the user has named its format, lines of text are
// also tried as the other formats.
func Study(chunk format.Chunk, basis Basis) (*Sample, error) {
	sample := new(Sample)
	if basis != Implied {
		sample.format = chunk.Dialect.Format
	}
	if chunk.Dialect.Format == format.Text && basis != Named {
		if guess, columns, found := guessFormat(chunk); found {
			chunk, sample.format, sample.columns = guess, guess.Dialect.Format, columns
		}
	}
	r := read(chunk)
	if len(r.records) == 0 || basis == Assumed && !r.fits() {
		return nil, cmp.Or(r.cause, errors.New("it has no records"))
	}
	if chunk.Dialect.Separator != ',' && len(chunk.Dialect.Header) > 0 {
		sample.decimal = chunk.Dialect.Decimal
	}
	sample.plain = chunk.Dialect.Format == format.Text
	parser, _ := times.NewParser("", nil) // only a format can be wrong
	for _, v := range sample.unwrap(r.records, chunk.Dialect.Format) {
		sample.note(nil, v, parser)
	}
	return sample, nil
}

// reading is a chunk's first records.
type reading struct {
	records []record.Value
	// texts are the records as they are written.
	texts []string
	// bad counts the others, and cause is that of the first.
	bad   int
	cause error
}

func read(chunk format.Chunk) (r reading) {
	if len(chunk.Data) == 0 {
		return r
	}
	decoder, row := formats.NewDecoder(wholeRecords()), make([]record.Value, 1)
	for decoder.Reset(chunk); len(r.records)+r.bad < maxRecords && decoder.Next(row); {
		if err := decoder.Err(); err != nil {
			r.bad, r.cause = r.bad+1, cmp.Or(r.cause, fmt.Errorf("line %d: %w", decoder.Line(), err))
			continue
		}
		r.records, r.texts = append(r.records, row[0].Clone()), append(r.texts, record.Borrow(decoder.Raw()))
	}
	return r
}

func wholeRecords() *format.Options { return &format.Options{Projection: &record.Projection{Whole: 0}} }

func (r *reading) fits() bool { return len(r.records) > r.bad }

// note takes the fields of an object that lies at a path.
func (s *Sample) note(at []string, object record.Value, parser *times.Parser) {
	for name, v := range object.Fields() {
		path := append(slices.Clip(at), name)
		switch {
		case name == "" || len(name) > maxNameBytes || at != nil && !isBare(path):
		case v.Kind() == record.Object && len(path) < maxDepth && isBare(path):
			s.note(path, v, parser)
		default:
			i := slices.IndexFunc(s.fields, func(f *field) bool { return slices.Equal(f.path, path) })
			if i < 0 && len(s.fields) < maxFields {
				i, s.fields = len(s.fields), append(s.fields, &field{path: path, wrapped: s.lists != nil, distinct: map[string]bool{}})
			}
			if i >= 0 && !v.IsNull() {
				s.fields[i].note(v, parser)
			}
		}
	}
}

func (f *field) note(v record.Value, parser *times.Parser) {
	f.mixed = f.mixed || f.filled > 0 && f.kind != v.Kind()
	f.kind, f.filled, f.distinct[v.String()] = v.Kind(), f.filled+1, true
	if _, ok := parser.Try(v); ok {
		f.times++
	}
	f.doubtful = f.doubtful || v.Kind() == record.Number && eitherMark.Match(record.AppendText(nil, v))
}

var (
	timeName   = regexp.MustCompile(`(?i)time|date|stamp|epoch|created|updated|^ts?$|_(at|ts)$`)
	eitherMark = regexp.MustCompile(`^-?[1-9]\d{0,2}[.,]\d{3}$`)
	amountName = regexp.MustCompile(`(?i)price|amount|total|cost|revenue|quantity|bytes|size|duration|count$`)
	// labelName is the name of numbers that tell things apart, and whose sum means nothing.
	labelName = regexp.MustCompile(`(?i:(^|[^a-z])(id|no|nr|code|zip|status|year|month|day|port|version|type))$|[a-z](Id|ID)$`)
)

func (f *field) name() string { return strings.Join(f.path, ".") }

func (f *field) is(kind record.Kind) bool { return f.kind == kind && !f.mixed }

// isTime goes by the name too where the values are numbers, since any large one spells a time.
func (f *field) isTime() bool {
	return f.filled > 0 && f.times == f.filled && (f.kind != record.Number || timeName.MatchString(f.path[len(f.path)-1]))
}

func (f *field) isAmount() bool {
	return f.is(record.Number) && !f.isTime() && !labelName.MatchString(f.path[len(f.path)-1])
}

func (f *field) describe() string {
	switch {
	case f.isTime():
		return "time"
	case f.mixed:
		return "mixed"
	}
	return f.kind.String()
}

// fullest returns the first of the fields that fit and have the most values, or nil.
func (s *Sample) fullest(fits func(*field) bool) (best *field) {
	most := 0
	for _, f := range s.fields {
		if f.filled > most && fits(f) {
			best, most = f, f.filled
		}
	}
	return best
}

// amount returns the field to sum up.
func (s *Sample) amount() *field {
	return cmp.Or(s.fullest(func(f *field) bool { return f.isAmount() && amountName.MatchString(f.name()) }), s.fullest((*field).isAmount))
}

// group returns the field to group by: text if there is any, whose values repeat and are not all one.
func (s *Sample) group() *field {
	usable := func(f *field) bool { return f.kind < record.List && !f.isTime() && !f.isAmount() }
	divides := func(f *field) bool { return usable(f) && len(f.distinct) > 1 && len(f.distinct) < f.filled }
	return cmp.Or(
		s.fullest(func(f *field) bool { return divides(f) && f.is(record.Text) && 2*len(f.distinct) <= f.filled }),
		s.fullest(func(f *field) bool { return divides(f) && 2*len(f.distinct) <= f.filled }),
		s.fullest(divides), s.fullest(usable))
}
