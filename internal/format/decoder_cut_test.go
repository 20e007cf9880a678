package format

import (
	"slices"
	"strings"
	"testing"
)

// Each source has at least three records, and most have a bad one and something between records.
var cuttable = map[Name]string{
	JSONL:     "{\"a\":1}\r\n\r\n# note\n{\"a\":\n{\"a\":\"\xff\"}\r{\"a\":4}",
	JSON:      "[\n {\"a\": 1},\n 2,\n {\"a\":\n[3]}\n]\n[{\"a\": 4}, {\"a\": 5}]\n{\"a\": 6}\n{\"a\": 7}",
	CSV:       "a,b\r\n1,\"two\r\nlines\"\r\n\r\n# note\r\n2,x,extra\r\n3,\"open\r\n4,y\r\n5",
	TSV:       "a\tb\n1\t\"x\n2\ty\n\n3\tz\n",
	Text:      "one\n\n# note\nthree\r\nfour",
	Logfmt:    "a=1\n\na=\"two words\"\na=\"open\na=4\n",
	AccessLog: strings.Repeat("::1 - - [01/Mar/2026:10:00:00 +0000] \"GET / HTTP/1.1\" 200 5\nnonsense\n", 2),
	XML:       "<all>\n<r a=\"1\"/>\n<!-- note -->\n<r>\n<a>2</a>\n</r><r a=\"&bad;\"/>\n<r a=\"4\"/></all>",
	Msgpack:   "\x81\xa1a\x01\x93\x81\xa1a\x02\x07\x81\xa1a\x03\x81\xa1a\x04",
}

func TestCutsLeaveRecordsAndLinesAsTheyWere(t *testing.T) {
	for _, known := range All() {
		t.Run(string(known.Name), func(t *testing.T) {
			options := &Options{Comment: "#", Projection: needing("*")}
			splitter := NewSplitter(strings.NewReader(cuttable[known.Name]), "in", known.Name, options, Limits{})
			defer splitter.Close()
			whole, err := splitter.Next(nil)
			if err != nil {
				t.Fatal(err)
			}
			want := describeChunk(NewDecoder(options), whole)
			if len(want) < 3 {
				t.Fatalf("too few records to cut: %q", want)
			}
			// Each bit of cuts says whether to cut before one record.
			for cuts := range 1 << len(want) {
				var got []string
				decoder, rest, row := NewDecoder(options), whole, rowFor(options.Projection)
				read := func(piece Chunk) {
					if err := piece.Check(); err != nil {
						t.Fatalf("cuts %b: %v", cuts, err)
					}
					got = append(got, describeChunk(NewDecoder(options), piece)...)
				}
				decoder.Reset(whole)
				for i := 0; decoder.Next(row); i++ {
					if cuts>>i&1 == 0 {
						continue
					}
					var before Chunk
					before, rest = decoder.Cut(rest)
					read(before)
					if len(got) != i {
						t.Fatalf("cuts %b: before record %d lie %q", cuts, i, got)
					}
				}
				read(rest)
				if !slices.Equal(got, want) {
					t.Fatalf("cuts %b:\n got %q\nwant %q", cuts, got, want)
				}
			}
		})
	}
}
