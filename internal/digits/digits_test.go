package digits

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/klauspost/compress/s2"
	"pgregory.net/rapid"

	"github.com/riffle/riffle/bench/events"
)

// texts have short and long stretches of digits, of the bytes next to them in ASCII, and of any others.
func texts() *rapid.Generator[[]byte] {
	stretch := rapid.OneOf(rapid.SliceOfN(rapid.ByteRange('0', '9'), 0, 70), rapid.SliceOfN(rapid.ByteRange('+', '<'), 0, 70), rapid.SliceOfN(rapid.Byte(), 0, 70))
	return rapid.Map(rapid.SliceOf(stretch), func(all [][]byte) []byte { return bytes.Join(all, nil) })
}

func TestAnyTextComesBack(t *testing.T) {
	var e Encoder
	var d Decoder
	rapid.Check(t, func(t *rapid.T) {
		text := texts().Draw(t, "text")
		if rapid.Bool().Draw(t, "is UTF-8") {
			text = bytes.ToValidUTF8(text, nil)
		}
		text = bytes.Repeat(text, rapid.IntRange(1, 30).Draw(t, "times"))
		writer, reader := maybeVectors(t), maybeVectors(t)
		block := e.append(nil, text, writer)
		if got, ok := d.decode(nil, block, len(text), reader); !ok || !bytes.Equal(got, text) {
			t.Fatalf("got %q, %t", got, ok)
		}
		if _, ok := d.decode(nil, block, len(text)-1, reader); ok {
			t.Fatal("the limit was passed")
		}
	})
}

func maybeVectors(t *rapid.T) bool { return hasAVX2 && rapid.Bool().Draw(t, "vectors") }

func TestVectorsSeparateAsThePlainTwinDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := texts().Draw(t, "text")
		var got, want separated
		got.separate(text, prefix{}, hasAVX2)
		want.separate(text, prefix{}, false)
		if !bytes.Equal(got.template, want.template) || !bytes.Equal(got.numbers, want.numbers) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestWhatTimesShareStaysInTheTemplate(t *testing.T) {
	var text []byte
	for i := range 1000 {
		text = fmt.Appendf(text, "user %d came at 1999-12-31 23:%02d\n", i, i/17)
	}
	var e Encoder
	e.Append(nil, text)
	if kept := bytes.Count(e.template, []byte("1999-12-31 23:\xff")); kept < 999 && hasAVX2 {
		t.Errorf("%d were kept in %.200q", kept, e.template)
	}
}

func TestTheStoredFormStays(t *testing.T) {
	const text, block = "at 10:5, -7", "0\x0a\x08\x1cat 0, -0\xf5\xb4\xfe\x09"
	if got, ok := new(Decoder).Decode(nil, []byte(block), len(text)); !ok || string(got) != text {
		t.Errorf("got %q, %t", got, ok)
	}
}

func FuzzAnyTextComesBack(f *testing.F) {
	f.Add([]byte("user 12 came at 1999-12-31 23:59, and paid 1,250.5\n"), uint8(40))
	f.Fuzz(func(t *testing.T, line []byte, times uint8) {
		text := bytes.Repeat(line, int(times))
		block := new(Encoder).Append(nil, text)
		for _, vectors := range []bool{false, hasAVX2} {
			if got, ok := new(Decoder).decode(nil, block, len(text), vectors); !ok || !bytes.Equal(got, text) {
				t.Fatalf("got %q, %t", got, ok)
			}
		}
	})
}

func FuzzDecode(f *testing.F) {
	f.Add(new(Encoder).Append(nil, []byte(`{"ts":"2026-03-01T00:00:04.049Z","n":5} and a tail of more than 32 bytes, 7`)))
	f.Fuzz(func(t *testing.T, block []byte) {
		const limit = 1 << 10
		text, ok := new(Decoder).Decode(nil, block, limit)
		if plain, plainOK := new(Decoder).decode(nil, block, limit, false); len(text) > limit || ok != plainOK || !bytes.Equal(text, plain) {
			t.Errorf("got %q, and %q with no vectors", text, plain)
		}
	})
}

func BenchmarkAgainstS2(b *testing.B) {
	for _, format := range []events.Format{events.JSONL, events.CSV} {
		var file bytes.Buffer
		if err := events.Write(&file, events.Options{Count: 2000, Format: format, Gap: time.Millisecond}); err != nil {
			b.Fatal(err)
		}
		var e Encoder
		var d Decoder
		text := file.Bytes()
		block, plain, room := e.Append(nil, text), s2.Encode(nil, text), make([]byte, 2*len(text))
		run := func(name string, packed []byte, step func()) {
			b.Run(string(format)+"/"+name, func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					step()
				}
				b.ReportMetric(100*float64(len(packed))/float64(len(text)), "%")
			})
		}
		run("encode", block, func() { e.Append(room[:0], text) })
		run("encode-s2", plain, func() { s2.Encode(room, text) })
		run("decode", block, func() { d.Decode(room, block, len(text)) })
		run("decode-s2", plain, func() { _, _ = s2.Decode(room, plain) })
	}
}
