package format_test

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/format/formattest"
)

func TestUTF16WithNoMarkIsNoTextUntilItIsNamed(t *testing.T) {
	for name, text := range map[format.Name]string{
		format.Text:      "one\r\ntwo\r\n",
		format.Logfmt:    "a=1\na=2\n",
		format.AccessLog: `::1 - - [01/Mar/2026:10:00:00 +0000] "GET /" 200 5`,
		format.JSONL:     "{\"a\":1}\n{\"a\":2}\n",
		format.JSON:      "[\n{\"a\":1}\n]\n",
		format.XML:       `<?xml version="1.0"?><all><r a="1"/></all>`,
	} {
		for encoding, order := range map[string]unicode.Endianness{"utf-16le": unicode.LittleEndian, "utf-16be": unicode.BigEndian} {
			data, _ := unicode.UTF16(order, unicode.IgnoreBOM).NewEncoder().String(text)
			o := &format.Options{Projection: formattest.Needing("*")}
			got := harness.Describe(data, name, o, format.Limits{})
			if len(got) == 0 || slices.ContainsFunc(got, func(line string) bool { return !strings.Contains(line, "input.encoding") }) {
				t.Errorf("%s in %s gives %q", name, encoding, got)
			}
			want := harness.Describe(text, name, o, format.Limits{})
			o.Encoding = encoding
			if got := harness.Describe(data, name, o, format.Limits{}); !slices.Equal(got, want) {
				t.Errorf("%s, named as %s, gives %q, want %q", name, encoding, got, want)
			}
		}
	}
}

func TestNULCostsOnlyItsLine(t *testing.T) {
	harness.Tell(t, format.Text, []formattest.Story{{Fields: []string{"line"}, In: "a\nb\x00\nc",
		Want: []string{`1 "a"`, "2 ! …NUL…input.encoding…", `3 "c"`}}})
}
