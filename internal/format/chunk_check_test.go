package format

import (
	"strings"
	"testing"
)

func TestCheckNamesWhatIsWrong(t *testing.T) {
	for want, spoil := range map[string]func(*Chunk){
		"source or its refusal":         func(c *Chunk) { c.Source = strings.Repeat("a", maxLabelBytes+1) },
		"limit of 4096 bytes":           func(c *Chunk) { c.Refusal = strings.Repeat("a", maxLabelBytes+1) },
		"line -1":                       func(c *Chunk) { c.Line = -1 },
		"line 9223372036854775807":      func(c *Chunk) { c.Line = 1<<63 - 1 },
		"limit of 8 MiB":                func(c *Chunk) { c.Data = make([]byte, MaxRecordBytes+3) },
		`format "CSV" is unknown`:       func(c *Chunk) { c.Dialect.Format = "CSV" },
		`encoding "morse" is unknown`:   func(c *Chunk) { c.Dialect.Encoding = "morse" },
		`encoding "latin1   `:           func(c *Chunk) { c.Dialect.Encoding = "latin1" + strings.Repeat(" ", 100) },
		"inside an array, and is csv":   func(c *Chunk) { c.Dialect.InArray = true },
		"describes a table, and is xml": func(c *Chunk) { c.Dialect.Format = XML },
		"header has 0 columns":          func(c *Chunk) { c.Dialect.Header = nil },
		"header has 65537 columns":      func(c *Chunk) { c.Dialect.Header = make([]string, maxColumns+1) },
		"U+0022 cannot separate":        func(c *Chunk) { c.Dialect.Separator = '"' },
		"U+000A cannot separate":        func(c *Chunk) { c.Dialect.Separator = '\n' },
		"U+D800 cannot separate":        func(c *Chunk) { c.Dialect.Separator = 0xD800 },
		"'5' is no decimal mark":        func(c *Chunk) { c.Dialect.Decimal = '5' },
	} {
		c := Chunk{Source: "in", Line: 2, Dialect: Dialect{Format: CSV, Header: []string{"a"}, Separator: ';', Decimal: ','}}
		spoil(&c)
		if c.Check() == nil || !strings.Contains(c.Check().Error(), want) {
			t.Errorf("got %v, want %s", c.Check(), want)
		}
	}
}

func FuzzSplitChunksPassCheck(f *testing.F) {
	for i, known := range All() {
		f.Add(cuttable[known.Name], uint8(i), uint8(20))
		f.Add("sep=;\na;b\n1,5;2\n", uint8(i), uint8(0))
		f.Add("\xff\xfea\x00\n\x001\x00", uint8(i), uint8(0))
		f.Add("\"a\n", uint8(i), uint8(0))
	}
	f.Fuzz(func(t *testing.T, source string, name, recordBytes uint8) {
		splitter := NewSplitter(strings.NewReader(source), "in", All()[int(name)%len(All())].Name, &Options{}, Limits{RecordBytes: int(recordBytes)})
		defer splitter.Close()
		for c, err := splitter.Next(nil); err == nil; c, err = splitter.Next(c.Data) {
			if err := c.Check(); err != nil {
				t.Fatalf("%+v: %v", c, err)
			}
		}
	})
}
