package format_test

import (
	"strings"
	"testing"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/formats"
)

func TestCheckNamesWhatIsWrong(t *testing.T) {
	for want, spoil := range map[string]func(*format.Chunk){
		"source or its refusal":         func(c *format.Chunk) { c.Source = strings.Repeat("a", format.MaxLabelBytes+1) },
		"limit of 4096 bytes":           func(c *format.Chunk) { c.Refusal = strings.Repeat("a", format.MaxLabelBytes+1) },
		"line -1":                       func(c *format.Chunk) { c.Line = -1 },
		"line 9223372036854775807":      func(c *format.Chunk) { c.Line = 1<<63 - 1 },
		"limit of 8 MiB":                func(c *format.Chunk) { c.Data = make([]byte, format.MaxRecordBytes+3) },
		`format "CSV" is unknown`:       func(c *format.Chunk) { c.Dialect.Format = "CSV" },
		`encoding "morse" is unknown`:   func(c *format.Chunk) { c.Dialect.Encoding = "morse" },
		`encoding "latin1   `:           func(c *format.Chunk) { c.Dialect.Encoding = "latin1" + strings.Repeat(" ", 100) },
		"inside an array, and is csv":   func(c *format.Chunk) { c.Dialect.InArray = true },
		"describes a table, and is xml": func(c *format.Chunk) { c.Dialect.Format = format.XML },
		"header has 0 columns":          func(c *format.Chunk) { c.Dialect.Header = nil },
		"header has 65537 columns":      func(c *format.Chunk) { c.Dialect.Header = make([]string, 1<<16+1) },
		"U+0022 cannot separate":        func(c *format.Chunk) { c.Dialect.Separator = '"' },
		"U+000A cannot separate":        func(c *format.Chunk) { c.Dialect.Separator = '\n' },
		"U+D800 cannot separate":        func(c *format.Chunk) { c.Dialect.Separator = 0xD800 },
		"'5' is no decimal mark":        func(c *format.Chunk) { c.Dialect.Decimal = '5' },
	} {
		c := format.Chunk{Source: "in", Line: 2, Dialect: format.Dialect{Format: format.CSV, Header: []string{"a"}, Separator: ';', Decimal: ','}}
		spoil(&c)
		if formats.Check(&c) == nil || !strings.Contains(formats.Check(&c).Error(), want) {
			t.Errorf("got %v, want %s", formats.Check(&c), want)
		}
	}
}

func FuzzSplitChunksPassCheck(f *testing.F) {
	for i, known := range formats.Inputs() {
		f.Add(cuttable[known.Name], uint8(i), uint8(20))
		f.Add("sep=;\na;b\n1,5;2\n", uint8(i), uint8(0))
		f.Add("\xff\xfea\x00\n\x001\x00", uint8(i), uint8(0))
		f.Add("\"a\n", uint8(i), uint8(0))
	}
	f.Fuzz(func(t *testing.T, source string, name, recordBytes uint8) {
		splitter := formats.NewSplitter(strings.NewReader(source), "in", formats.Inputs()[int(name)%len(formats.Inputs())].Name, &format.Options{}, format.Limits{RecordBytes: int(recordBytes)})
		defer splitter.Close()
		for c, err := splitter.Next(nil); err == nil; c, err = splitter.Next(c.Data) {
			if err := formats.Check(&c); err != nil {
				t.Fatalf("%+v: %v", c, err)
			}
		}
	})
}
