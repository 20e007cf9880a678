package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/klauspost/compress/s2"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/formats"
	"github.com/riffle/riffle/internal/record"
)

func TestUnfitChunkIsRefused(t *testing.T) {
	_, err := DecodeChunk(EncodeChunk(&format.Chunk{Line: 1, Dialect: format.Dialect{Format: format.CSV, Header: make([]string, 1<<17)}}), new([]byte))
	if want := "the message is marked Riffle-Chunk and cannot be read: its header has 131072 columns"; err == nil || !strings.HasPrefix(err.Error(), want) {
		t.Errorf("got %v", err)
	}
}

func TestALargeChunkIsPacked(t *testing.T) {
	var room []byte
	for size, packed := range map[int]bool{leastPackedBytes - 1: false, leastPackedBytes: true, mostPackedBytes: true, mostPackedBytes + 1: false} {
		sent := format.Chunk{Line: 1, Dialect: format.Dialect{Format: format.Text}, Data: bytes.Repeat([]byte{'x'}, size)}
		body := EncodeChunk(&sent)
		if got, err := DecodeChunk(body, &room); err != nil || !bytes.Equal(got.Data, sent.Data) || (len(body) < size) != packed {
			t.Errorf("%d bytes became %d, and then %d: %v", size, len(body), len(got.Data), err)
		}
	}
	head := Encode(&chunkHead{Line: 1, Dialect: format.Dialect{Format: format.Text}, Packed: true})
	for _, packed := range [][]byte{nil, []byte("\x10garbage"), s2.Encode(nil, make([]byte, mostPackedBytes+1))} {
		if _, err := DecodeChunk(append(head, packed...), &room); !errors.Is(err, ErrDamaged) {
			t.Errorf("%.20q gave %v", packed, err)
		}
	}
}

func TestDigestCoversContentAndNotThePath(t *testing.T) {
	digest := func(change func(*Header, *format.Chunk)) uint64 {
		h, c := Header{Input: "a", Seq: 1}, format.Chunk{Source: "a.csv", Dialect: format.Dialect{Header: []string{"k"}}, Data: []byte("1\n")}
		change(&h, &c)
		return Digest(&h, &c)
	}
	plain := digest(func(*Header, *format.Chunk) {})
	for what, change := range map[string]func(*Header, *format.Chunk){
		"path":   func(_ *Header, c *format.Chunk) { c.Source = "b.csv" },
		"input":  func(h *Header, _ *format.Chunk) { h.Input = "b" },
		"number": func(h *Header, _ *format.Chunk) { h.Seq++ },
		"header": func(_ *Header, c *format.Chunk) { c.Dialect.Header[0] = "v" },
		"data":   func(_ *Header, c *format.Chunk) { c.Data[0]++ },
	} {
		if same := digest(change) == plain; same != (what == "path") {
			t.Errorf("with another %s, the digest is the same: %t", what, same)
		}
	}
}

// The head and the data are fuzzed apart, so that most heads stay whole.
func FuzzChunkToRecords(f *testing.F) {
	table := func(name format.Name, separator rune, decimal byte, header ...string) format.Dialect {
		return format.Dialect{Format: name, Header: header, Separator: separator, Decimal: decimal}
	}
	for _, seed := range []struct {
		dialect format.Dialect
		data    string
	}{
		{format.Dialect{Format: format.JSONL, Encoding: "latin1"}, "{\"a\":{\"b\":[1]}}\n{\n"},
		{format.Dialect{Format: format.JSON, InArray: true}, `{"a":1}, 2]] {"a":"`},
		{table(format.CSV, ';', ',', "a", "A", "", "a"), "1,5;\"x\"\"\"; \"y\" ;1.000\na;A;;a\n\"open"},
		{table(format.TSV, '→', 0, "\xff", "n"), "1→2→3\n\"x\"\xe2\x86"},
		{format.Dialect{Format: format.XML}, `<r a="1"><n>2</n></r></all><r`},
		{format.Dialect{Format: format.Msgpack}, "\x81\xa1a\x01\xdd\xff\xff\xff\xff\xc1"},
		{format.Dialect{Format: format.Logfmt}, `a=1 n="x\"`},
		{format.Dialect{Format: format.AccessLog}, `::1 - - [01/Mar/2026:10:00:00 +0000] "GET / HTTP/1.1" 200 5`},
		{format.Dialect{Format: format.Text}, "one\r\n\rtwo"},
	} {
		f.Add(EncodeChunk(&format.Chunk{Source: "in", Line: 1, Dialect: seed.dialect}), []byte(seed.data))
	}
	f.Add(encodeByDigits(&format.Chunk{Line: 1, Dialect: format.Dialect{Format: format.JSONL}, Data: []byte(`{"n":1234.5}`)}), []byte{})
	f.Fuzz(func(t *testing.T, head, data []byte) {
		c, err := DecodeChunk(append(bytes.Clone(head), data...), new([]byte))
		if err != nil {
			return
		}
		decoder := formats.NewDecoder(&format.Options{Comment: "#", Types: map[string]record.Kind{"n": record.Number}, Projection: &record.Projection{
			Whole: 0, Fields: []record.Field{{Path: []string{"a"}, Slot: 1}, {Path: []string{"a", "b"}, Slot: 2}}}})
		row, line := make([]record.Value, 3), c.Line
		decoder.Reset(c)
		for records := 0; decoder.Next(row); records++ {
			if records > len(c.Data) || decoder.Line() < line || !bytes.Contains(c.Data, decoder.Raw()) {
				t.Fatalf("record %d is %q on line %d, after line %d", records, decoder.Raw(), decoder.Line(), line)
			}
			line = decoder.Line()
			decoder.Names()
			shown := record.AppendJSON(nil, row[0])
			if err := decoder.Err(); err != nil {
				shown = (&Reject{Cause: err.Error(), Source: c.Source, Line: line, Record: string(decoder.Raw())}).AppendJSON(nil)
			}
			if !json.Valid(shown) {
				t.Fatalf("%q gives %s", decoder.Raw(), shown)
			}
		}
	})
}
