package value_test

import (
	"bytes"
	"compress/gzip"
	"slices"
	"strings"
	"testing"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/format/formattest"
	"github.com/riffle/riffle/internal/format/value"
	"github.com/riffle/riffle/internal/record"
)

var harness = formattest.For(value.Format())

func TestAFileHasAValueOnEachLine(t *testing.T) {
	harness.Tell(t, format.Value, []formattest.Story{
		{Name: "cells", In: "\uFEFF21.5\r\n\r\n -3 \nTRUE\nwide open", Want: []string{`1 {"value":21.5}`, `3 {"value":-3}`, `4 {"value":true}`, `5 {"value":"wide open"}`}},
		{Name: "nulls and comments", Options: format.Options{Comment: "#", Nulls: []string{"NA"}}, Fields: []string{"value"}, In: "# c\nNA\n1\n", Want: []string{"2 null", "3 1"}},
		{Name: "another field", Fields: []string{"room"}, In: "1\n", Want: []string{`mismatch: in: no field "room"…`}},
	})
}

func TestAMessageIsOneValue(t *testing.T) {
	packed := func(text string) string {
		var all bytes.Buffer
		z := gzip.NewWriter(&all)
		if _, err := z.Write([]byte(text)); err != nil || z.Close() != nil {
			t.Fatal("cannot pack", err)
		}
		return all.String()
	}
	for _, c := range []struct {
		options    format.Options
		data, want string
	}{
		{data: "21.5", want: `1 {"value":21.5}`},
		{data: " 21.5\r\n", want: `1 {"value":21.5}`},
		{data: "", want: `1 {"value":null}`},
		{data: "two\nlines", want: `1 {"value":"two\nlines"}`},
		{data: "\uFEFF7", want: `1 {"value":7}`},
		{data: "\xff\xfe7\x00", want: `1 {"value":7}`},
		{data: packed("8\n"), want: `1 {"value":8}`},
		{data: "caf\xe9", want: `1 ! …encoding…`},
		{data: "caf\xe9\nnoir", options: format.Options{Encoding: "latin1"}, want: `1 {"value":"café\nnoir"}`},
		{data: "21,5", options: format.Options{Decimal: ',', Types: map[string]record.Kind{"value": record.Number}}, want: `1 {"value":21.5}`},
		{data: "on", options: format.Options{Types: map[string]record.Kind{"value": record.Number}}, want: `1 ! field "value": "on" is not a number`},
		{data: strings.Repeat("x", format.MaxRecordBytes+1), want: "error: the record is larger than the limit of 8 MiB"},
		{data: packed(strings.Repeat("x", 2*format.MaxRecordBytes)), want: "error: in:1: the record is larger than the limit of 8 MiB"},
	} {
		c.options.Projection = formattest.Needing("*")
		if got := harness.DescribeMessage(c.data, format.Value, &c.options); !slices.EqualFunc(got, []string{c.want}, formattest.Resembles) {
			t.Errorf("%.40q gives %.200q, want %q", c.data, got, c.want)
		}
	}
}

func FuzzValue(f *testing.F) {
	f.Add("21.5\r\n\n on \xff\n#", uint8(3))
	f.Fuzz(func(t *testing.T, data string, chunkBytes uint8) {
		options := &format.Options{Comment: "#", Projection: formattest.Needing("*", "value")}
		harness.CheckChunking(t, data, format.Value, options, chunkBytes)
		if got := harness.DescribeMessage(data, format.Value, options); len(got) != 1 {
			t.Fatalf("a message gives %q", got)
		}
	})
}
