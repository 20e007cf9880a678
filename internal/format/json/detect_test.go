package json

import (
	"slices"
	"testing"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/format/formattest"
)

// FuzzMessage checks that lines which are passed on as they are give what the splitter would.
func FuzzMessage(f *testing.F) {
	f.Add("{\"a\":1}\r\n{\"a\":\n{}")
	f.Add("{\"a\":{}\n}")
	f.Add("\xef\xbb\xbf[{},\n{}]")
	f.Fuzz(func(t *testing.T, data string) {
		formattest.SkipCompressed(t, data)
		o := &format.Options{Projection: formattest.Needing("*")}
		var got []string
		for c, err := range harness.SplitMessage([]byte(data), "in", format.JSONL, o) {
			if err != nil {
				got = append(got, "error: "+err.Error())
				break
			}
			got = append(got, harness.DescribeChunk(o, c)...)
		}
		name := format.JSONL
		if isOneValue([]byte(data)) {
			name = format.JSON
		}
		if want := harness.Describe(data, name, o, format.Limits{}); !slices.Equal(got, want) {
			t.Fatalf("%q gives %q, want %q", data, got, want)
		}
	})
}
