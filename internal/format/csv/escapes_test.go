package csv

import (
	"slices"
	"testing"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/format/formattest"
)

func TestEscapes(t *testing.T) {
	backslash, a := format.Options{Escape: '\\'}, []string{"a"}
	const hint = " ! …input.escape…"
	harness.Tell(t, format.CSV, []formattest.Story{
		{Name: "named", Options: backslash, Fields: a, In: `a,b
"say \"hi\", twice",1
"C:\\",2
"two\"
lines",3
5\" nail,4
"\N, ""too""",5`, Want: []string{`2 "say \"hi\", twice"`, `3 "C:\\"`, `4 "two\"\nlines"`, `6 "5\" nail"`, `7 "\\N, \"too\""`}},
		{Name: "another character", Options: format.Options{Escape: '^'}, Fields: a, In: "a\n\"^\"x^^\\\"\n", Want: []string{`2 "\"x^\\"`}},
		{Name: "in a row past the limit", Options: backslash, Fields: a, RecordBytes: 12, In: "a\n\"0123456789abc\\\"\nd\"\nx\n",
			Want: []string{"2 ! …limit…", `4 "x"`}},
		{Name: "not named", Fields: a, In: `a,b
"say \"hi\"",1
"5\", long",2
5\" nail,3
"6\"",4
`, Want: []string{"2" + hint, "3" + hint, "4" + hint, "5" + hint}},
		{Name: "not named, in the header", In: `"a \"b\" c",d` + "\n", Want: []string{"error: …input.escape…"}},
		{Name: "paths and JSON need none", Fields: a, In: `a,b
"C:\",1
"{""k"":""\""""}",2
`, Want: []string{`2 "C:\\"`, `3 "{\"k\":\"\\\"\"}"`}},
	})
	harness.Tell(t, format.TSV, []formattest.Story{
		{Name: "named", Options: backslash, Fields: a, In: "a\tb\n\"x \\\"y\\\"\"\t1\n", Want: []string{`2 "x \"y\""`}},
		{Name: "not named", Fields: a, In: "a\tb\n\"x \\\"y\\\"\"\t1\n{\"k\":\"\\\"\"}\t2\n3\t\\\"\n", Want: []string{"2" + hint, `3 "{…}"`, "4 3"}},
	})
}

func TestHeaderRowIsReadAgainWithAnEscape(t *testing.T) {
	o := &format.Options{Escape: '\\', Projection: formattest.Needing("*")}
	d := format.Dialect{Header: []string{`a,\`, `"b"`, `c\\d`}, Separator: ','}
	got := harness.Describe(d.HeaderRow(o)+"\n1,2,3\n", format.CSV, o, format.Limits{})
	if want := []string{`2 {"a,\\":1,"\"b\"":2,"c\\\\d":3}`}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
