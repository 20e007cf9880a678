package ops_test

import (
	"strings"
	"testing"
	"time"

	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/windows"
)

func hoppingChain(t *testing.T, size, every time.Duration, byPane bool) *chain {
	scheme, err := windows.NewHopping(windows.Length{Duration: size}, windows.Length{Duration: every}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return newChain((&ops.Window{Scheme: scheme, Time: x, Start: first, End: second, ByPane: byPane}).Step)
}

func TestRecordIsInAllOfItsWindowsOrLate(t *testing.T) {
	whole, byPane := hoppingChain(t, 10*time.Second, 4*time.Second, false), hoppingChain(t, 10*time.Second, 4*time.Second, true)
	for _, c := range []struct {
		second, watermark record.Instant
		windows, pane     string
	}{
		{9, 0, "(00 10)(04 14)(08 18)", "(08 10)"},
		{9, 9, "(00 10)(04 14)(08 18)", "(08 10)"},
		{9, 10, "late at 00:00:09", "late at 00:00:09"},
		{10, 13, "(04 14)(08 18)", "(10 12)"},
		{11, 14, "late at 00:00:11", "late at 00:00:11"},
	} {
		for chain, want := range map[*chain]string{whole: c.windows, byPane: c.pane} {
			chain.Watermark = c.watermark * 1e9
			if got := strings.NewReplacer("1970-01-01T00:00:", "", "Z", "").Replace(chain.send(record.TimeOf(c.second * 1e9))); got != want {
				t.Errorf("second %d at the watermark %d gives %s, want %s", c.second, c.watermark, got, want)
			}
		}
	}
}

func TestRefusalAtTheEndOfTimeIgnoresEarlierRecords(t *testing.T) {
	const size = 240 * time.Hour
	seasoned, last := hoppingChain(t, size, size, false), ""
	for at := record.Latest - record.Instant(6*size); at < record.Latest-record.Instant(size); at += record.Instant(time.Hour) {
		if last = hoppingChain(t, size, size, false).send(record.TimeOf(at)); seasoned.send(record.TimeOf(at)) != last {
			t.Fatalf("alone, %s gives %s, but not after other records", at.UTC(), last)
		}
	}
	if !strings.HasSuffix(last, "reaches past the years 1678 to 2261") {
		t.Errorf("the last time gives %s", last)
	}
}
