package format

import (
	"slices"
	"strings"
	"testing"
)

func TestSplitMessage(t *testing.T) {
	for _, message := range []struct {
		name    Name
		columns []string
		in      string
		want    []string
	}{
		{JSONL, nil, "", nil},
		{JSONL, nil, `{"a":1}`, []string{"1 1"}},
		{JSONL, nil, "{\"a\":1}\r\n{\"a\":\n{\"a\":3}\n", []string{"1 1", "2 ! invalid JSON…", "3 3"}},
		{JSONL, nil, "{\"a\":\n{\"a\":2}", []string{"1 ! invalid JSON…", "2 2"}},
		{JSONL, nil, "{\n \"a\": 1\n}\n", []string{"1 1"}},
		{JSONL, nil, "{\"b\":{}\n,\"a\":1}", []string{"1 1"}},
		{JSONL, nil, "\xef\xbb\xbf [{\"a\":1},\n{\"a\":2}]", []string{"1 1", "2 2"}},
		{JSONL, nil, `[{"a":1},`, []string{"1 ! …"}},
		{JSONL, nil, `{"a":"` + strings.Repeat("x", MaxRecordBytes) + `"}`, []string{"1 ! …limit of 8 MiB"}},
		{JSON, nil, `[{"a":1},`, []string{"1 1", "error: logs.gz:1: …truncated…"}},
		{CSV, nil, "b,a\n1,2", []string{"2 2"}},
		{CSV, []string{"b", "a"}, "1,2", []string{"1 2"}},
		{CSV, nil, "1,2", []string{`error: logs.gz: no column "a"…`}},
	} {
		o := &Options{Projection: needing("a"), Columns: message.columns}
		var got []string
		for c, err := range SplitMessage([]byte(message.in), "logs.gz", message.name, o) {
			if err != nil {
				got = append(got, "error: "+err.Error())
			} else {
				got = append(got, describeChunk(NewDecoder(o), c)...)
			}
		}
		if !slices.EqualFunc(got, message.want, resembles) {
			t.Errorf("%.40q gives %q, want %q", message.in, got, message.want)
		}
	}
}

func TestJSONMessageIsNotCopied(t *testing.T) {
	o, data := &Options{Projection: needing("a")}, []byte(`{"a":1}`+"\n")
	d, row := NewDecoder(o), rowFor(o.Projection)
	allocations := testing.AllocsPerRun(10, func() {
		for c, err := range SplitMessage(data, "in", JSONL, o) {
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

// FuzzMessage checks that lines which are passed on as they are give what the splitter would.
func FuzzMessage(f *testing.F) {
	f.Add("{\"a\":1}\r\n{\"a\":\n{}")
	f.Add("{\"a\":{}\n}")
	f.Add("\xef\xbb\xbf[{},\n{}]")
	f.Fuzz(func(t *testing.T, data string) {
		skipPacked(t, data)
		o := &Options{Projection: needing("*")}
		var got []string
		for c, err := range SplitMessage([]byte(data), "in", JSONL, o) {
			if err != nil {
				t.Fatalf("%q fails as a whole: %v", data, err)
			}
			got = append(got, describeChunk(NewDecoder(o), c)...)
		}
		if want := describeAll(newMessageSplitter([]byte(data), "in", JSONL, o)); !slices.Equal(got, want) {
			t.Fatalf("%q gives %q, want %q", data, got, want)
		}
	})
}
