package logfmt

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/format/formattest"
	"github.com/riffle/riffle/internal/record"
)

var harness = formattest.For(Format())

func TestLogfmt(t *testing.T) {
	harness.Tell(t, format.Logfmt, []formattest.Story{
		{Name: "pairs", In: `level=info msg="a \"b\"\n\u00e9\q" ms=12 url=/x?a=b none= dry ms=13`,
			Want: []string{`1 {"level":"info","msg":"a \"b\"\né\\q","ms":13,"url":"/x?a=b","none":null,"dry":true}`}},
		{Name: "projected", Fields: []string{"a", "b.c"}, Options: format.Options{Types: map[string]record.Kind{"a": record.Text}},
			In: "a=1 b.c=2\n\nz=3\n", Want: []string{`1 "1" 2`, "3 _ _"}},
		{Name: "single quotes", In: `a='GET /x y=1' b='' c='it's "so"' d='isn\'t \\' e='7' dry`,
			Want: []string{`1 {"a":"GET /x y=1","b":null,"c":"it's \"so\"","d":"isn't \\","e":7,"dry":true}`}},
		{Name: "apostrophes", In: `by=O'Neil of=cats' era='90s n=1 m='a b' last='em`,
			Want: []string{`1 {"by":"O'Neil","of":"cats'","era":"'90s","n":1,"m":"a b","last":"'em"}`}},
		{Name: "single quotes in doubt", In: "a='cut off\na='the cats' bowls' n=1\nq='set b='x' now'",
			Want: []string{`1 ! …"a" lacks its closing quote`, `2 ! …"a" has two closing quotes…`, "3 ! …closing quote…"}},
		{Name: "bad lines", In: "a=\"x\njust words\n=1\na=\"\\xff\"\na=1",
			Want: []string{"1 ! …closing quote", "2 ! …no key=value", "3 ! …expected a key…", "4 ! …encoding", `5 {"a":1}`}},
	})
}

func FuzzLogfmt(f *testing.F) {
	f.Add("a=1 b=\"x\\\"\" c\rd= a='2 \\'' e='f", "tab\t\"é\x00", uint8(3))
	f.Fuzz(func(t *testing.T, data, value string, chunkBytes uint8) {
		harness.CheckChunking(t, data, format.Logfmt, &format.Options{Projection: formattest.Needing("*")}, chunkBytes)
		if !utf8.ValidString(value) {
			return
		}
		double := strconv.Quote(value)
		for _, quoted := range []string{double, "'" + strings.ReplaceAll(double[1:len(double)-1], "'", `\'`) + "'"} {
			got := harness.Describe("k="+quoted+" z=1", format.Logfmt, &format.Options{Projection: formattest.Needing("k", "z")}, format.Limits{})
			if want := []string{"1 " + record.Cell(value, '.').String() + " 1"}; !slices.Equal(got, want) {
				t.Fatalf("%s gives %q, want %q", quoted, got, want)
			}
		}
	})
}
