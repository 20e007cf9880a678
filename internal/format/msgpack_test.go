package format

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/riffle/riffle/internal/record"
)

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
	tell(t, Msgpack, []story{
		{name: "empty"},
		{name: "numbers", fields: v,
			in: packed(t, -3) + packed(t, int16(-300)) + packed(t, int64(math.MinInt64)) + packed(t, uint64(math.MaxUint64)) +
				packed(t, float32(0.1)) + packed(t, 1e300) + packed(t, uint8(10)) + packed(t, math.NaN()),
			want: []string{"1 -3", "2 -300", "3 -9223372036854775808", "4 18446744073709551615", "5 0.1", "6 1e+300", "7 10", `8 ! field "v": NaN…`}},
		{name: "other kinds", fields: v,
			in:   packed(t, "\r\n") + packed(t, []byte("é")) + packed(t, []bool{true, false}) + packed(t, map[int]*int{7: nil}) + packed(t, strings.Repeat("x", 300)),
			want: []string{`1 "\r\n"`, `2 "é"`, "3 [true,false]", `4 {"7":null}`, `5 "xxx…"`}},
		{name: "times", fields: v, in: packed(t, time.Unix(60, 0)) + packed(t, time.Unix(60, 5e8)) + packed(t, time.Unix(-1, 0)),
			want: []string{`1 "1970-01-01T00:01:00Z"`, `2 "1970-01-01T00:01:00.5Z"`, `3 "1969-12-31T23:59:59Z"`}},
		{name: "bad records", in: "\x07" + packed(t, []byte{0xff}) + "\x81\xa1v\xd4\x05\x00" + "\x81\xa1v" + strings.Repeat("\x91", 128) + "\x01" + one,
			want: []string{"1 ! …map", "2 ! …encoding", "3 ! …extension 5…", "4 ! …limit of 128", `5 {"v":1}`}},
		{name: "bytes that are not read", fields: []string{"a"}, in: packed(t, []byte{0xff}), want: []string{"1 _"}},
		{name: "types", options: Options{Types: map[string]record.Kind{"v": record.Text}}, in: one, want: []string{`1 {"v":"1"}`}},
		{name: "an array", fields: v, in: "\xdc\x00\x02" + one + one + one, want: []string{"1 1", "2 1", "3 1"}},
		{name: "an array cut off", fields: v, in: "\x93" + one + one, want: []string{"1 1", "2 1", "error: in:3: …truncated…"}},
		{name: "a length that lies", fields: v, in: one + "\x81\xa1v\xdb\xff\xff\xff\xffx", want: []string{"1 1", "error: in:2: …truncated…"}},
		{name: "no value", fields: v, in: one + "\xc1", want: []string{"1 1", "error: in:2: …0xc1"}},
		{name: "too large", fields: v, recordBytes: 8, in: "\x93" + one + packed(t, []string{"\r\n", "0123456789"}) + one,
			want: []string{"1 1", "2 ! …limit of 8 bytes", "3 1"}},
	})
}

func FuzzMsgpack(f *testing.F) {
	f.Add("\x92"+packed(f, []float64{1.5})+packed(f, time.Unix(1, 1))+packed(f, map[string]string{"a": "b"}), int64(-70000), uint8(2))
	f.Fuzz(func(t *testing.T, data string, n int64, chunkBytes uint8) {
		o := &Options{Projection: needing("v", "*")}
		checkChunking(t, data, Msgpack, o, chunkBytes)
		got := describe(packed(t, int(n)), Msgpack, &Options{Projection: needing("v")}, Limits{})
		if want := []string{"1 " + record.Int(n).String()}; !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
