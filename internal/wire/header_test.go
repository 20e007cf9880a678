package wire

import (
	"reflect"
	"strings"
	"testing"

	"github.com/riffle/riffle/internal/format"
)

func fieldsOf(lines string) map[string][]string {
	fields := map[string][]string{}
	for line := range strings.SplitSeq(lines, "\n") {
		name, value, _ := strings.Cut(line, ": ")
		fields[name] = append(fields[name], value)
	}
	return fields
}

const everyHeader = "Riffle-Batch: b1\nRiffle-Input: posts\nRiffle-Format: csv\nRiffle-Part: 2/3\nRiffle-Seq: 0\nRiffle-Producer: p1\n" +
	"Riffle-Chunk: 1\nRiffle-Count: 24\nRiffle-Digest: ff\nRiffle-Abort: two%0Alines\n" +
	"Riffle-Records: 7\nRiffle-Sender: web-1\nRiffle-Hold: 5m0s\nRiffle-Quiet: 0s\nRiffle-Goodbye: true\nRiffle-After: p/3"

func TestHeadersKeepTheirSpelling(t *testing.T) {
	want := Header{Batch: "b1", Input: "posts", Format: format.CSV, Part: Fraction{2, 3}, Numbered: true, Producer: "p1", Chunk: true,
		Count: 24, Digest: 255, Signed: true, Abort: "two\nlines", Records: 7, Sender: "web-1", Hold: DefaultHold, Heartbeat: true, Goodbye: true,
		After: Acked{Producer: "p", Next: 3}}
	if got := want.Fields(); !reflect.DeepEqual(got, fieldsOf(everyHeader)) {
		t.Errorf("written as %v", got)
	}
	for _, lines := range []string{everyHeader, strings.ToLower(everyHeader), everyHeader + "\nRiffle-Later: x\nNats-Msg-Id: 1\nRiffle-Batch: b2"} {
		if got, err := ParseHeader(fieldsOf(lines)); err != nil || got != want {
			t.Errorf("%q is read as %+v, %v", lines, got, err)
		}
	}
	if got, err := ParseForeignHeader(fieldsOf(everyHeader)); err != nil || got != (Header{Format: format.CSV}) {
		t.Errorf("from a user's stream: %+v, %v", got, err)
	}
}

func TestBadHeaderIsNamedAndTheRestIsRead(t *testing.T) {
	for line, want := range map[string]string{
		"Riffle-Batch: ~1":                `the header Riffle-Batch: "~1" is not 1 to 64 letters`,
		"Riffle-Producer: a.b":            `the header Riffle-Producer: "a.b" is not 1 to 64 letters`,
		"Riffle-Format: cvs":              `the header Riffle-Format: unknown format "cvs"`,
		"Riffle-Part: 0/2":                `the header Riffle-Part: "0/2" is not one of at most 1000`,
		"Riffle-Part: 3/2":                `"3/2" is not one of`,
		"Riffle-Part: 1/1001":             `"1/1001" is not one of`,
		"Riffle-Part: 1":                  `"1" is not one of`,
		"Riffle-Seq: -1":                  `the header Riffle-Seq: "-1" is not a whole number from 0`,
		"Riffle-Seq: 4611686018427387904": `is not a whole number from 0`,
		"Riffle-Hold: 25h":                `the header Riffle-Hold: "25h" is not a length of time from 0s to 24h`,
		"Riffle-Digest: xyz":              `the header Riffle-Digest: "xyz" is not up to 16 hexadecimal digits`,
		"Riffle-Seq: x\nRiffle-Count: y":  `the header Riffle-Count: "y"`,
	} {
		got, err := ParseHeader(fieldsOf(line + "\nRiffle-Input: posts"))
		if err == nil || !strings.Contains(err.Error(), want) || got != (Header{Input: "posts"}) {
			t.Errorf("%q: got %+v, %v", line, got, err)
		}
	}
}

// A lane that replays a message must read it as it did before, whatever the map's order.
func FuzzParseHeader(f *testing.F) {
	f.Add(everyHeader)
	f.Add("Riffle-Abort: %zz\nRiffle-Part: +1/+1")
	f.Add("Riffle-Batch: a\nriffle-batch: b\nRIFFLE-BATCH: c\nRiffle-Format: csv\nriffle-format: tsv\nRIFFLE-FORMAT: xml")
	f.Add("Riffle-Seq: 1\nriffle-seq: x")
	f.Add("KV-Operation: DEL\nRiffle-First: 3\nRiffle-Piece: 1/2\nRiffle-Key: a\nRiffle-Op: put\nRiffle-Update: 1")
	f.Fuzz(func(t *testing.T, lines string) {
		fields := fieldsOf(lines)
		h, err := ParseHeader(fields)
		foreign, _ := ParseForeignHeader(fields)
		for range 20 {
			if again, other := ParseHeader(fields); again != h || (err == nil) != (other == nil) || err != nil && err.Error() != other.Error() {
				t.Fatalf("read as %+v, %v and as %+v, %v", h, err, again, other)
			}
			if again, _ := ParseForeignHeader(fields); !reflect.DeepEqual(again, foreign) {
				t.Fatalf("read from a user's stream as %+v and as %+v", foreign, again)
			}
		}
		if again, other := ParseHeader(h.Fields()); other != nil || again != h {
			t.Fatalf("%+v came back as %+v, %v", h, again, other)
		}
	})
}
