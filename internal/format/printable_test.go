package format

import "testing"

func TestPrintable(t *testing.T) {
	for text, want := range map[string]string{
		"":                      "",
		`C:\dir "é" 北京 �`:       `C:\dir "é" 北京 �`,
		"👩\u200d💻":              "👩\u200d💻",
		"a\tb\r\n\x00\x7f":      `a\tb\r\n\x00\x7f`,
		"\x1b]0;title\a":        `\x1b]0;title\a`,
		"\u009b2J":              `\u009b2J`,
		"x\u202ey\u2066z\u2028": `x\u202ey\u2066z\u2028`,
		"caf\xe9 \xe5\x8c":      `caf\xe9 \xe5\x8c`,
	} {
		if got := Printable(text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
