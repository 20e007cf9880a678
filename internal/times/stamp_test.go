package times

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/record"
)

func TestAStampGivesItsTextBack(t *testing.T) {
	texts := rapid.StringMatching(`(1679|1969|2026)-0[12]-(01|28|29)[T ]2[34]:[05]9:[056]0(\.[019]{0,11})?(Z|Z|Z|z| Z|\+00:00|-01:30|)`)
	stamped := 0
	for _, zone := range []*time.Location{time.UTC, time.FixedZone("", 3600), Unsettled} {
		parser, sequence := new(Parser{}.In(zone)), new(Sequence)
		rapid.Check(t, func(t *rapid.T) {
			for _, text := range rapid.SliceOfN(texts, 20, 20).Draw(t, "texts") {
				got, stamp, ok := sequence.TryStamp(parser, record.TextOf(text))
				if !ok {
					continue
				}
				stamped++
				if want, _ := parser.Try(record.TextOf(text)); got != want || string(stamp.Append([]byte("x"), got)) != "x"+text {
					t.Fatalf("%s is read as %v, and comes back as %s", text, got.UTC(), stamp.Append(nil, got))
				}
			}
		})
	}
	if stamped < 100 {
		t.Errorf("only %d texts had a stamp", stamped)
	}
}
