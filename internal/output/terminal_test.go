package output

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/riffle/riffle/internal/format"
)

func harmless(t *testing.T, text string, writeBytes int) string {
	var got bytes.Buffer
	w := Harmless(&got)
	for piece := range slices.Chunk([]byte(text), writeBytes) {
		_, err := w.Write(piece)
		must(t, err)
	}
	return got.String()
}

func TestHarmlessSpellsOutControlsWhereverAWriteEnds(t *testing.T) {
	const (
		text = "a\x1b[2J\tb\u009b\x7f\r\u202e\u2066\u2028\x9b\x00é北\ufffd\\\xe2\x80\n"
		want = `a\u001b[2J` + "\t" + `b\u009b\u007f\r\u202e\u2066\u2028\x9b\u0000` + "é北\ufffd" + `\\xe2\x80` + "\n"
	)
	for _, writeBytes := range []int{1, 2, 3, 5, bufferBytes} {
		wantText(t, harmless(t, strings.Repeat(text, 500), writeBytes), strings.Repeat(want, 500))
	}
}

func FuzzHarmlessKeepsTheValueOfJSON(f *testing.F) {
	f.Add("\\\u009b\x7f\u202e\x1b\"é")
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			return
		}
		encoded, err := json.Marshal(text)
		must(t, err)
		shown := harmless(t, string(encoded), 3)
		var got string
		if err := json.Unmarshal([]byte(shown), &got); err != nil || got != text || format.Printable(shown) != shown {
			t.Errorf("%q is shown as %q, which reads as %q, %v", text, shown, got, err)
		}
	})
}
