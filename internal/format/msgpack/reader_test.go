package msgpack

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/format/formattest"
	"github.com/riffle/riffle/internal/record"
)

var harness = formattest.For(Format())

// packed returns the map {"v": v} as the library writes it.
func packed[T any](t testing.TB, v T) string {
	t.Helper()
	b, err := msgpack.Marshal(map[string]T{"v": v})
	if err != nil {
		t.Fatal(err)
	}
	return string(b)
}

func TestMsgpack(t *testing.T) {
	v, one := []string{"v"}, packed(t, 1)
	harness.Tell(t, format.Msgpack, []formattest.Story{
		{Name: "empty"},
		{Name: "numbers", Fields: v,
			In: packed(t, -3) + packed(t, int16(-300)) + packed(t, int64(math.MinInt64)) + packed(t, uint64(math.MaxUint64)) +
				packed(t, float32(0.1)) + packed(t, 1e300) + packed(t, uint8(10)) + packed(t, math.NaN()),
			Want: []string{"1 -3", "2 -300", "3 -9223372036854775808", "4 18446744073709551615", "5 0.1", "6 1e+300", "7 10", `8 ! field "v": NaN…`}},
		{Name: "other kinds", Fields: v,
			In:   packed(t, "\r\n") + packed(t, []byte("é")) + packed(t, []bool{true, false}) + packed(t, map[int]*int{7: nil}) + packed(t, strings.Repeat("x", 300)),
			Want: []string{`1 "\r\n"`, `2 "é"`, "3 [true,false]", `4 {"7":null}`, `5 "xxx…"`}},
		{Name: "times", Fields: v, In: packed(t, time.Unix(60, 0)) + packed(t, time.Unix(60, 5e8)) + packed(t, time.Unix(-1, 0)),
			Want: []string{`1 "1970-01-01T00:01:00Z"`, `2 "1970-01-01T00:01:00.5Z"`, `3 "1969-12-31T23:59:59Z"`}},
		{Name: "bad records", In: "\x07" + packed(t, []byte{0xff}) + "\x81\xa1v\xd4\x05\x00" + "\x81\xa1v" + strings.Repeat("\x91", 128) + "\x01" + one,
			Want: []string{"1 ! …map", "2 ! …encoding", "3 ! …extension 5…", "4 ! …limit of 128", `5 {"v":1}`}},
		{Name: "bytes that are not read", Fields: []string{"a"}, In: packed(t, []byte{0xff}), Want: []string{"1 _"}},
		{Name: "types", Options: format.Options{Types: map[string]record.Kind{"v": record.Text}}, In: one, Want: []string{`1 {"v":"1"}`}},
		{Name: "an array", Fields: v, In: "\xdc\x00\x02" + one + one + one, Want: []string{"1 1", "2 1", "3 1"}},
		{Name: "an array cut off", Fields: v, In: "\x93" + one + one, Want: []string{"1 1", "2 1", "error: in:3: …truncated…"}},
		{Name: "a length that lies", Fields: v, In: one + "\x81\xa1v\xdb\xff\xff\xff\xffx", Want: []string{"1 1", "error: in:2: …truncated…"}},
		{Name: "no value", Fields: v, In: one + "\xc1", Want: []string{"1 1", "error: in:2: …0xc1"}},
		{Name: "too large", Fields: v, RecordBytes: 8, In: "\x93" + one + packed(t, []string{"\r\n", "0123456789"}) + one,
			Want: []string{"1 1", "2 ! …limit of 8 bytes", "3 1"}},
	})
}

func FuzzMsgpack(f *testing.F) {
	f.Add("\x92"+packed(f, []float64{1.5})+packed(f, time.Unix(1, 1))+packed(f, map[string]string{"a": "b"}), int64(-70000), uint8(2))
	f.Fuzz(func(t *testing.T, data string, n int64, chunkBytes uint8) {
		o := &format.Options{Projection: formattest.Needing("v", "*")}
		harness.CheckChunking(t, data, format.Msgpack, o, chunkBytes)
		got := harness.Describe(packed(t, int(n)), format.Msgpack, &format.Options{Projection: formattest.Needing("v")}, format.Limits{})
		if want := []string{"1 " + record.Int(n).String()}; !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
