package record

import (
	"strings"
	"testing"
)

func TestPlainPrefixStopsAtEachByteThatNeedsALook(t *testing.T) {
	for c := range 256 {
		plain := c >= ' ' && c < 0x7F && c != '"' && c != '\\'
		for at := range 20 {
			s, want := strings.Repeat("~", at)+string([]byte{byte(c)})+strings.Repeat(" ", 19-at), at
			if plain {
				want = len(s)
			}
			if got := plainPrefix(s); got != want {
				t.Fatalf("%q: got %d, want %d", s, got, want)
			}
		}
	}
}

func FuzzTranscodingEqualsDecodingAndPrinting(f *testing.F) {
	for _, cell := range []string{"", "a", "plain text of some length", "q\"\\\x00\x01\x7f", "é\u0085", "0", "7", "10", "105", "1.50",
		"-3", "007", "0.000001", "1e-7", "123456789012345678", "1e18", "1e21", "1234567890123456789012"} {
		f.Add(cell)
	}
	f.Fuzz(func(t *testing.T, cell string) {
		for _, v := range []Value{Cell(cell, '.'), Cell(cell, '.').Shortest()} {
			got, rest := appendEncodedJSON(nil, string(Append(nil, v))+"rest")
			if want := AppendJSON(nil, v); string(got) != string(want) || rest != "rest" {
				t.Errorf("got %s before %q, want %s", got, rest, want)
			}
		}
		if _, rest := appendEncodedJSON(nil, cell); len(rest) > 0 && len(rest) >= len(cell) {
			t.Errorf("no progress in %q", cell)
		}
	})
}
