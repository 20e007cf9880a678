package format_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/format/formattest"
	"github.com/riffle/riffle/internal/formats"
)

func TestSplitMessage(t *testing.T) {
	for _, message := range []struct {
		name    format.Name
		columns []string
		in      string
		want    []string
	}{
		{format.JSONL, nil, "", nil},
		{format.JSONL, nil, `{"a":1}`, []string{"1 1"}},
		{format.JSONL, nil, "{\"a\":1}\r\n{\"a\":\n{\"a\":3}\n", []string{"1 1", "2 ! invalid JSON…", "3 3"}},
		{format.JSONL, nil, "{\"a\":\n{\"a\":2}", []string{"1 ! invalid JSON…", "2 2"}},
		{format.JSONL, nil, "{\n \"a\": 1\n}\n", []string{"1 1"}},
		{format.JSONL, nil, "{\"b\":{}\n,\"a\":1}", []string{"1 1"}},
		{format.JSONL, nil, "\xef\xbb\xbf [{\"a\":1},\n{\"a\":2}]", []string{"1 1", "2 2"}},
		{format.JSONL, nil, `[{"a":1},`, []string{"1 1", "error: logs.gz:1: …truncated…"}},
		{format.JSONL, nil, `{"a":"` + strings.Repeat("x", format.MaxRecordBytes) + `"}`, []string{"1 ! …limit of 8 MiB"}},
		{format.JSON, nil, `[{"a":1},`, []string{"1 1", "error: logs.gz:1: …truncated…"}},
		{format.CSV, nil, "b,a\n1,2", []string{"2 2"}},
		{format.CSV, []string{"b", "a"}, "1,2", []string{"1 2"}},
		{format.CSV, nil, "1,2", []string{`error: logs.gz: no column "a"…`}},
	} {
		o := &format.Options{Projection: formattest.Needing("a"), Columns: message.columns}
		var got []string
		for c, err := range formats.SplitMessage([]byte(message.in), "logs.gz", message.name, o) {
			if err != nil {
				got = append(got, "error: "+err.Error())
			} else {
				got = append(got, harness.DescribeChunk(o, c)...)
			}
		}
		if !slices.EqualFunc(got, message.want, formattest.Resembles) {
			t.Errorf("%.40q gives %q, want %q", message.in, got, message.want)
		}
	}
}

func TestJSONMessageIsNotCopied(t *testing.T) {
	o, data := &format.Options{Projection: formattest.Needing("a")}, []byte(`{"a":1}`+"\n")
	d, row := formats.NewDecoder(o), formattest.RowFor(o.Projection)
	allocations := testing.AllocsPerRun(10, func() {
		for c, err := range formats.SplitMessage(data, "in", format.JSONL, o) {
			d.Reset(c)
			if err != nil || !d.Next(row) || &d.Raw()[0] != &data[0] {
				t.Fatal("the message is not decoded in place")
			}
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations a message", allocations)
	}
}
