package times

import (
	"testing"
	"time"
)

func TestFormatter(t *testing.T) {
	at := time.Date(2026, 3, 14, 0, 30, 0, 7_900_000, time.FixedZone("JST", 9*3600))
	for format, want := range map[string]string{
		"%F %R":          "2026-03-14 00:30",
		"%FT%TZ":         "2026-03-13T15:30:00Z",
		"%d %R UTC":      "13 15:30 UTC",
		"%R GMT%z":       "00:30 GMT+0900",
		"%R+01:00":       "16:30+01:00",
		"Zone %H":        "Zone 00",
		"%S.%L %-L %%L.": "00.007 7 %L.",
	} {
		f, err := NewFormatter(format)
		if got := string(f.Append(nil, at)); err != nil || got != want {
			t.Errorf("%q gives %q, %v; want %q", format, got, err, want)
		}
	}
}
