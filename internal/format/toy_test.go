package format_test

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/format/formattest"
	"github.com/riffle/riffle/internal/formats"
	"github.com/riffle/riffle/internal/output"
	"github.com/riffle/riffle/internal/record"
)

// pairs is a whole format, read and written. A record is a line such as `a:1 b:x`.
func pairs() format.Description {
	return format.Description{
		Name: "pairs", Doc: "Lines of name:value.",
		Extensions: []string{".pairs"},
		Split:      func(s *format.Source) (format.Cutter, error) { return s.Lines(), nil },
		NewReader: func(o *format.Options) format.Reader {
			return &pairsReader{LineScanner: format.LineScanner{Comment: o.Comment}, options: o, cells: format.NewCellReader(o)}
		},
		NewEncoder: func(format.WriteOptions) format.Encoder { return pairsEncoder{} },
	}
}

type pairsReader struct {
	format.LineScanner
	options *format.Options
	cells   format.CellReader
	built   format.Builder
}

func (r *pairsReader) Decode(line string, row []record.Value) error {
	r.built.Reset()
	object := r.built.BeginObject()
	for pair := range strings.FieldsSeq(line) {
		name, cell, found := strings.Cut(pair, ":")
		if !found {
			return fmt.Errorf("%q has no colon", pair)
		}
		v, err := r.cells.Value(cell, r.options.Types[name])
		if err != nil {
			return format.FieldError(name, err)
		}
		r.built.Name(name)
		r.built.Add(v)
	}
	r.built.EndObject(object)
	format.Project(r.options.Projected(), r.built.Since(0), row)
	return nil
}

func (*pairsReader) Names() []string { return nil }

type pairsEncoder struct{}

func (pairsEncoder) AppendRow(dst []byte, row record.Row) []byte {
	gap := ""
	row.Each(func(name string, v record.Value) {
		dst, gap = record.AppendText(append(dst, gap+name+":"...), v), " "
	})
	return append(dst, '\n')
}

func (pairsEncoder) NewWriter(out *bufio.Writer, _ format.Spool) format.Writer {
	return format.CopyTo(out)
}

func (pairsEncoder) Notes() []string { return nil }

func TestANewFormatIsRead(t *testing.T) {
	registry := formattest.For(append(formats.Inputs(), pairs())...)
	name, _ := registry.ByExtension("a.pairs.gz")
	if parsed, err := registry.ParseName("Pairs"); parsed != "pairs" || name != parsed {
		t.Fatalf("its extension gives %q, and its name %q, %v", name, parsed, err)
	}
	registry.Tell(t, name, []formattest.Story{
		{Name: "records", In: "a:1.50 b:x\r\n\nnonsense\nb:", Want: []string{`1 {"a":1.50,"b":"x"}`, `3 ! "nonsense" has no colon`, `4 {"b":null}`}},
		{Name: "options", Options: format.Options{Encoding: "latin1", Comment: "#"}, Fields: []string{"b"}, In: "# note\na:1 b:K\xf6ln", Want: []string{`2 "Köln"`}},
		{Name: "limits", RecordBytes: 4, In: "a:123\na:12", Want: []string{"1 ! …limit of 4 bytes", `2 {"a":12}`}},
	})
	chunk := &format.Chunk{Line: 1, Dialect: format.Dialect{Format: name}}
	if err := registry.Check(chunk); err != nil || formats.Check(chunk) == nil {
		t.Errorf("its chunks must pass only where it is registered: %v", err)
	}
}

func TestANewFormatIsWritten(t *testing.T) {
	description, _ := format.NewRegistry(append(formats.Inputs(), pairs())...).OutputByExtension("a.pairs")
	folder := t.TempDir()
	w, err := output.Create(folder, output.Options{Format: description, Labelled: true})
	if err != nil {
		t.Fatal(err)
	}
	shape := &record.Shape{Leading: []record.Column{{Name: "bin", Slot: 0}, {Name: "a", Slot: 1}}, Object: record.NoSlot}
	typed := w.EncodeRow(nil, shape, []record.Value{record.TextOf("x"), record.Int(1)})
	if err := errors.Join(w.Write("x", typed), w.WriteJSON("x", []byte(`{"bin":"x","a":2.50,"b":"y"}`)), w.Commit()); err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile(filepath.Join(folder, "x.pairs")); string(got) != "a:1\na:2.50 b:y\n" {
		t.Errorf("got %q, %v", got, err)
	}
}
