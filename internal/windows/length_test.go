package windows_test

import (
	"strings"
	"testing"

	"github.com/riffle/riffle/internal/windows"
)

func TestLengthsAreReadAndPrinted(t *testing.T) {
	for written, want := range map[string]string{
		"500ms": "500ms", "0": "0s", "60s": "1m", "1h30m": "90m", "1.5h": "90m", "24h": "1d", "1d12h": "36h",
		"5 m": "5m", "7d": "7d", "2w": "2w", "1w12h": "180h", "3mo": "3mo", "36600d": "36600d",
	} {
		if got, err := windows.ParseLength(written); err != nil || got.String() != want {
			t.Errorf("%s is read as %s, %v; want %s", written, got, err, want)
		}
	}
}

func TestBadLengthsAreRefused(t *testing.T) {
	for want, all := range map[string][]string{
		"write it as 500ms":  {"", "60", "-1m", "1y", "1.5d", "1mo2d", "1d-1h", "minute"},
		"limit of 100 years": {"36601d", "36600d1s", "99999w", "1300mo", "1000000h"},
	} {
		for _, written := range all {
			if got, err := windows.ParseLength(written); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%q is read as %s, %v", written, got, err)
			}
		}
	}
}
