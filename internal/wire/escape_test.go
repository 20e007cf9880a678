package wire

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestEscape(t *testing.T) {
	for name, want := range map[string]string{
		"part-00000": "part-00000", "US_2008": "US_2008", "北京": "北京", "null": "null", "com": "com", "console": "console",
		"": "%empty", "%empty": "%25empty", "../a b": "%2E%2E%2Fa%20b", `*>\:~+`: "%2A%3E%5C%3A%7E%2B",
		"\n\u202e\xff": "%0A%E2%80%AE%FF", "NUL": "%4EUL", "com1": "%63om1", "LPT²": "LPT%C2%B2",
		strings.Repeat(" ", 80): strings.Repeat("%20", 80),
		strings.Repeat(" ", 85): "%_" + strings.Repeat("EAQCAIBA", 17),
	} {
		if got := Escape(name); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestUnescapeRefusesWhatEscapeCannotWrite(t *testing.T) {
	for _, s := range []string{"", "%", "a%2", "%zz", "%_", "%_1"} {
		_, err := Unescape(s)
		if err == nil || !strings.Contains(err.Error(), "not an escaped output name") {
			t.Errorf("got %v", err)
		}
	}
}

func FuzzEscapeIsSafeAndReversible(f *testing.F) {
	for _, name := range []string{"", "..", "a/b", "aux", "%_AA", "a+b", strings.Repeat("\xff", 128), strings.Repeat("😀", 32)} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		escaped := Escape(name)
		if back, err := Unescape(escaped); back != name || err != nil {
			t.Errorf("%q comes back as %q, %v", escaped, back, err)
		}
		unsafe := func(r rune) bool {
			return unicode.IsSpace(r) || !unicode.IsPrint(r) || strings.ContainsRune(`./\*<>:"|?~`, r)
		}
		if escaped == "" || strings.ContainsFunc(escaped, unsafe) || !utf8.ValidString(escaped) || isWindowsDevice(escaped) {
			t.Errorf("%q is not safe", escaped)
		}
		if len(name) <= 128 && len("."+escaped+"~10000.jsonl") > 255 {
			t.Errorf("%q is too long for a file", escaped)
		}
	})
}
