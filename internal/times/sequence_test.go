package times

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/riffle/riffle/internal/record"
)

// checkSequence reads lines in turn, each by the parsers of two zones.
func checkSequence(t *testing.T, lines []string) {
	t.Helper()
	zone, err := LoadZone("Australia/Lord_Howe")
	if err != nil {
		t.Fatal(err)
	}
	var q Sequence
	for _, zone := range []*time.Location{time.UTC, zone} {
		p, _ := NewParser("", zone) // only a format can be wrong
		for _, line := range lines {
			got, gotOK := q.Try(p, record.TextOf(line))
			if want, ok := p.Try(record.TextOf(line)); gotOK != ok || ok && got != want {
				t.Fatalf("%q in %v is %v, %t; want %v, %t", line, zone, got.UTC(), gotOK, want.UTC(), ok)
			}
		}
	}
}

func TestASequenceReadsEachTimeAsItsParserDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var lines []string
	// Lord Howe's clocks go from 02:00 to 02:30 on that day.
	for _, zone := range []string{"Z", "", "+05:30", ".5Z", ".123Z", ".1234", ".123456789012-01:00", "."} {
		for range 5000 {
			line := []byte("2026-10-04T02:45:09" + zone)
			line[random.IntN(len(line))] = "0123456789:/;T \xb9"[random.IntN(16)]
			lines = append(lines, "2026-10-04T02:15:00"+zone, string(line))
		}
	}
	checkSequence(t, lines)
}

func FuzzSequence(f *testing.F) {
	f.Add("2026-03-14T08:30:00.250Z\n2026-03-14T08:59:60.250Z\n2026-03-14 08:31:00")
	f.Fuzz(func(t *testing.T, lines string) { checkSequence(t, strings.Split(lines, "\n")) })
}
