package csv

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/format/formattest"
	"github.com/riffle/riffle/internal/record"
)

var harness = formattest.For(Commas(), Tabs())

func TestTableRows(t *testing.T) {
	harness.Tell(t, format.CSV, []formattest.Story{
		{Name: "empty", Fields: []string{"a"}},
		{Name: "only empty rows", Fields: []string{"a"}, In: "\n,,\n"},
		{Name: "header only", Fields: []string{"a"}, In: "a,b"},
		{Name: "kinds", In: "a,b,c,d,e,f,g\n007, 12 ,TRUE,,\"50,000\",2026-03-01,/1\n",
			Want: []string{`2 {"a":"007","b":12,"c":true,"d":null,"e":"50,000","f":"2026-03-01","g":"/1"}`}},
		{Name: "line ends", In: "\xef\xbb\xbf\"a\"\r\n1\r2\n\r\n3", Want: []string{`2 {"a":1}`, `3 {"a":2}`, `5 {"a":3}`}},
		{Name: "quotes", In: "a,b\n\"x, \"\"y\"\"\",\"one\r\ntwo\n\"\n5\" nail,\"z\" \n",
			Want: []string{`2 {"a":"x, \"y\"","b":"one\r\ntwo\n"}`, `5 {"a":"5\" nail","b":"z"}`}},
		{Name: "an empty cell of the only column", In: "a\nx\n\"\"\n\n \ny\n", Want: []string{`2 {"a":"x"}`, `3 {"a":null}`, `6 {"a":"y"}`}},
		{Name: "nulls spare declared text", Options: format.Options{Nulls: []string{"NA"}, Types: map[string]record.Kind{"a": record.Text}},
			In: "a,b\nNA,NA\n", Want: []string{`2 {"a":"NA","b":null}`}},
		{Name: "ragged", In: "a,b,c\n1,2\n1,2,3,4\n5,6,7,,\n , ,\n,,,8\n",
			Want: []string{`2 {"a":1,"b":2,"c":null}`, "3 ! the row has 4 cells, but the table has 3 columns…", `4 {"a":5,"b":6,"c":7}`, "6 ! …4 cells…"}},
		{Name: "unclosed quote", Fields: []string{"a"}, In: "a,b\n1,\"x\n2,y\n3,\"z\"\n4,\"w\n5,v",
			Want: []string{"2 ! …never closed", "3 2", "4 3", "5 ! …never closed", "6 5"}},
		{Name: "unclosed quote far from the next", Fields: []string{"a"}, RecordBytes: 14, In: "a,b\n1,\"x\n2,y\n3,y\n4,y\n5,y\n",
			Want: []string{"2 ! …never closed", "3 2", "4 3", "5 4", "6 5"}},
		{Name: "spaces before quotes", In: "\"a\", \"b\"\n1,  \"x, \"\"y\"\"\" \n2, \"Big\" Joe\n3, \"x\n4, y\"\n",
			Want: []string{`2 {"a":1,"b":"x, \"y\""}`, `3 {"a":2,"b":"\"Big\" Joe"}`, `4 {"a":3,"b":"\"x"}`, `5 {"a":4,"b":"y\""}`}},
		{Name: "a space after each separator", In: "a, b, c,\n x , TRUE,\" y \"\n1,  , \"z \"\n",
			Want: []string{`2 {"a":"x","b":true,"c":" y "…`, `3 {"a":1,"b":null,"c":"z "…`}},
		{Name: "a space after some separators", In: "a, b,c\n x , y, z\n", Want: []string{`2 {"a":" x ","b":" y","c":" z"}`}},
		{Name: "spaces and no header", Options: format.Options{Columns: []string{"a", "b"}}, In: "39, clerk\n", Want: []string{`1 {"a":39,"b":"clerk"}`}},
		{Name: "another separator in the title and in each row", In: "By me; today\na,b\n1,x; y\n2,x; y\n",
			Want: []string{`3 {"a":1,"b":"x; y"}`, `4 {"a":2,"b":"x; y"}`, "note: …skipped 1 row…"}},
		{Name: "totals skipped", Options: format.Options{Comment: "Total"}, Fields: []string{"b"}, In: "a,b\nx,1\nTotal,1", Want: []string{"2 1"}},
		{Name: "names like totals", Fields: []string{"b"}, In: "a,b\nTotal,1\nTotal Oil,2\n", Want: []string{"2 1", "3 2"}},
		{Name: "files joined into one", Fields: []string{"a"}, In: "a, b\n1,2\na, b\na,3\n\xef\xbb\xbf\"a\",\"b\"\n",
			Want: []string{"2 1", "3 ! …repeats the header…", `4 "a"`, "5 ! …repeats the header…"}},
		{Name: "data like a header of numbers", Fields: []string{"0"}, In: "0,1\n0,1\n", Want: []string{"2 0"}},
		{Name: "text after a quote", Fields: []string{"a"}, In: "a,b\n\"Big\" Joe,1\n2,3", Want: []string{"2 ! text follows…", "3 2"}},
		{Name: "too large", Fields: []string{"a"}, RecordBytes: 14, In: "a,b\n1,\"one\r\ntwo\r\nthree\r\n\"\"four\"\r\n2,3\n4,five six seven eight\n5,6",
			Want: []string{"2 ! …limit of 14 bytes", "6 2", "7 ! …limit of 14 bytes", "8 5"}},
		{Name: "too large and never closed", Fields: []string{"a"}, RecordBytes: 14, In: "a,b\n1,\"one\ntwo\nthree\nfour\nfive\n",
			Want: []string{"error: in:2: …never closed…"}},
		{Name: "comments", Options: format.Options{Comment: "#"}, In: "# a,\"b\na,b\n#,\"\n1,\"\n#\"\n", Want: []string{`4 {"a":1,"b":"\n#"}`}},
		{Name: "nulls and types", In: "Zip,n,ok,t,x\n007,1.50,Y,60,NA\n1,many,,,\n",
			Options: format.Options{Nulls: []string{"NA"}, ParseTime: formattest.ParseUnix,
				Types: map[string]record.Kind{"zip": record.Text, "n": record.Number, "ok": record.Bool, "t": record.Time}},
			Want: []string{`2 {"Zip":"007","n":1.5,"ok":true,"t":"1970-01-01T00:01:00Z","x":null}`, `3 ! field "n": "many" is not a number`}},
		{Name: "a space as the separator", Options: format.Options{Separator: ' '}, In: "a b c\n1  \"x y\"\n", Want: []string{`2 {"a":1,"b":null,"c":"x y"}`}},
		{Name: "a separator of two bytes", Options: format.Options{Separator: '§'}, In: "a§b\n\"§\"§¢1\n", Want: []string{`2 {"a":"§","b":"¢1"}`}},
	})
	harness.Tell(t, format.TSV, []formattest.Story{
		{Name: "quotations", In: "a\tb\n\"Big\" Joe\t\"x\ty\"\n", Want: []string{`2 {"a":"\"Big\" Joe","b":"x\ty"}`}},
		{Name: "quotes that are never closed", Fields: []string{"a"}, In: "a\tb\n\"Giliap\t1\nx\t2\n\"y\nz\"\t3\n\"w\t4\n",
			Want: []string{`2 "\"Giliap"`, `3 "x"`, `4 "y\nz"`, `6 "\"w"`}},
		{Name: "a quote that is open at the limit", Fields: []string{"b"}, RecordBytes: 14, In: "a\tb\n\"x\t1\ny\t2\ny\t3\ny\t4\ny\t5\n",
			Want: []string{"2 1", "3 2", "4 3", "5 4", "6 5"}},
		{Name: "quotes around whole rows", Fields: []string{"b"}, In: "a\tb\tc\r\n1\t\"Go\t2\r\n\r\n3\ton\t4\r\n5\thome\"\t6\r\n",
			Want: []string{`2 "\"Go"`, `4 "on"`, `5 "home\""`}},
		{Name: "quotes around whole rows, in the last column", Fields: []string{"a"}, In: "a\tb\n1\t\"x\n2\ty\"", Want: []string{"2 1", "3 2"}},
		{Name: "ditto marks", In: "a\tb\tc\n\"\t\"\t1\n", Want: []string{`2 {"a":"\"","b":"\"","c":1}`}},
		{Name: "a cell of several lines, with a tab", Fields: []string{"b"}, In: "a\tb\tc\n1\t\"x\ty\nz\"\t2\n", Want: []string{`2 "x\ty\nz"`}},
		{Name: "commas in cells", In: "a,b,c\td\n1,2,3\t4\n", Want: []string{`2 {"a,b,c":"1,2,3","d":4}`}},
	})
}

func TestTableHeaders(t *testing.T) {
	harness.Tell(t, format.CSV, []formattest.Story{
		{Name: "case and spaces", Fields: []string{"day", "city", "*"}, In: "Day, CITY ,Other\n1,x,y\n",
			Want: []string{`2 1 "x" {"day":1,"city":"x","Other":"y"}`}},
		{Name: "an exact name comes first", Fields: []string{"a"}, In: "A,a\n1,2\n", Want: []string{"2 2"}},
		{Name: "title", Fields: []string{"day"}, In: "Sales, March\n,,\n\nby \"day\"\nday,city,n\n1,x,2\n",
			Want: []string{"6 1", "note: in: skipped 2 rows above the header"}},
		{Name: "title, no field named", In: "Sales,,\nday,city,n\n1,x,2\n3,y,4\n",
			Want: []string{`3 {"day":1,"city":"x","n":2}`, `4 {"day":3,"city":"y","n":4}`, "note: …1 row above…"}},
		{Name: "title as wide as the rows", In: "Sales, March\na,b,note\n1,2,\n3,4,\n",
			Want: []string{`3 {"a":1,"b":2,"note":null}`, `4 {"a":3,"b":4,"note":null}`, "note: …"}},
		{Name: "title as wide as the header", In: "Sales, March\ncity,n\nx,1\n", Want: []string{`3 {"city":"x","n":1}`, "note: …1 row above…"}},
		{Name: "settings as wide as the header", In: "Report,Sales\nDay,2026-03-01\n\ncity,n\nx,1\n", Want: []string{`5 {"city":"x","n":1}`, "note: …2 rows above…"}},
		{Name: "a word among numbers, after a blank line", In: "city,n\nx,1\n\ny,many\nz,2\n",
			Want: []string{`2 {"city":"x","n":1}`, `4 {"city":"y","n":"many"}`, `5 {"city":"z","n":2}`}},
		{Name: "more titles than rows", In: "Report\nBy me\nToday\na;b\n1;2\n", Want: []string{`5 {"a":1,"b":2}`, "note: …3 rows above…"}},
		{Name: "padded title over rows of one cell", In: "Title,,\na,b,c\n1,,\n2,,\n",
			Want: []string{`3 {"a":1,"b":null,"c":null}`, `4 {"a":2,"b":null,"c":null}`, "note: …1 row above…"}},
		{Name: "a title that is the job's one field", Fields: []string{"sales"}, In: "Sales\nday;sales\n1;2\n3;4\n",
			Want: []string{"3 2", "4 4", "note: in: skipped 1 row above the header"}},
		{Name: "a title that holds the job's one field", Fields: []string{"sales"}, In: "Sales, March\nday,city,sales\n1,x,2\n", Want: []string{"3 2", "note: …"}},
		{Name: "such a title, padded", Fields: []string{"sales"}, In: "Sales,,\nday,city,sales\n1,x,2\n", Want: []string{"3 2", "note: …"}},
		{Name: "a title with a number", In: "Sales,2026,\nland,2019,2020\nx,1,2\n",
			Want: []string{`3 {"land":"x","2019":1,"2020":2}`, "note: …1 row above…line 2…input.separator…", "note: …holds a number…"}},
		{Name: "a title over a margin", In: "Sales,,,\n,,March,\n,,a,b\n,,x,y\n",
			Want: []string{`4 {"column_1":null,"column_2":null,"a":"x","b":"y"}`, "note: …2 rows above…"}},
		{Name: "a title over an empty column", In: "Sales,,\na,,b\nx,,y\n", Want: []string{`3 {"a":"x","column_2":null,"b":"y"}`, "note: …"}},
		{Name: "a header with a gap", In: "a,,c\nx,1,2\n", Want: []string{`2 {"a":"x","column_2":1,"c":2}`}},
		{Name: "a header that is too short", In: "a,b\n1,2,3\n4,5,6\n", Want: []string{"2 ! …3 cells…", "3 ! …3 cells…"}},
		{Name: "lists more regular than the rows", In: "id,tags,note\n1,a|b,x\n2,c|d\n3,e|f\n",
			Want: []string{`2 {"id":1,"tags":"a|b","note":"x"}`, `3 {"id":2,"tags":"c|d","note":null}`, `4 {"id":3,"tags":"e|f","note":null}`}},
		{Name: "commas in the title and in every row", In: "Sales, March\na;b\nx;1,5\ny;2,5\n",
			Want: []string{`3 {"a":"x","b":"1,5"}`, `4 {"a":"y","b":"2,5"}`, "note: …"}},
		{Name: "a comma in the title, and quotes", In: "Sales, March\n\"a\";\"b\"\n\"x\";1\n", Want: []string{`3 {"a":"x","b":1}`, "note: …"}},
		{Name: "one column of decimal commas", In: "n\n1,5\n2,5\n", Want: []string{"2 ! …input.separator…", "3 ! …input.separator…"}},
		{Name: "one column of named decimal commas", Options: format.Options{Decimal: ','}, In: "n\n1,5\n2,5\n", Want: []string{`2 {"n":"1,5"}`, `3 {"n":"2,5"}`}},
		{Name: "no header, and no field named", In: "x,1\ny,2\n", Want: []string{"error: in:1: …no header; input.columns…"}},
		{Name: "no header above dates", In: "2026-03-01,x\n2026-03-02,y\n", Want: []string{"error: in:1: …no header…"}},
		{Name: "no header above years", In: "ann,1990\nbob,1985\n", Want: []string{"error: in:1: …no header…"}},
		{Name: "a name above numbers confirms the header", In: "id,10\n1,2\n", Want: []string{`2 {"id":1,"10":2}`, "note: …holds a number…"}},
		{Name: "columns confirm the header", Options: format.Options{Columns: []string{"x", "1"}}, In: "x,1\ny,2\n", Want: []string{`2 {"x":"y","1":2}`}},
		{Name: "numbered columns", In: "0,1\n5,6\n", Want: []string{`2 {"0":5,"1":6}`, "note: …holds a number…"}},
		{Name: "dates as names", In: "land,2026-01-01\nx,5\n", Want: []string{`2 {"land":"x","2026-01-01":5}`}},
		{Name: "a row that holds the job's field", Fields: []string{"dogs"}, In: "pet,n\ncats,1\ndogs,2\nfish,3\n", Want: []string{`mismatch: in: no column "dogs"…`}},
		{Name: "a slip in the type of a column that is read", Options: format.Options{Types: map[string]record.Kind{"zipcod": record.Text}},
			Fields: []string{"zipcode"}, In: "zipcode\n1\n", Want: []string{`error: in:1: input.types names "zipcod"…did you mean "zipcode"?`}},
		{Name: "units", Fields: []string{"w"}, In: "day,shop,w,price\n,,(kg),$\n2026-03-01,x,1,2\n", Want: []string{"3 1", "note: in: skipped line 2, a row of units"}},
		{Name: "units that are not known", Fields: []string{"w"}, In: "id,w,h\n,stone,hands\n1,2,3\n", Want: []string{"2 ! …units…", "3 2"}},
		{Name: "words in a first record", Fields: []string{"w"}, In: "who,w,h\nbob,absent,n/a\nann,2,3\n", Want: []string{`2 "absent"`, "3 2"}},
		{Name: "letters that could be units", Fields: []string{"a"}, In: "a,b\nm,s\nf,l\n", Want: []string{`2 "m"`, `3 "f"`}},
		{Name: "one letter above numbers", Fields: []string{"a"}, In: "a,b\nL,\n38,5\n", Want: []string{"2 ! …units…", "3 38"}},
		{Name: "dashes in one cell", Fields: []string{"a"}, In: "a,b\n---,\nx,1\n", Want: []string{`2 "---"`, `3 "x"`}},
		{Name: "a rule", Fields: []string{"a"}, In: " a | b\n---+---\n 1 | 2\n(1 row)\n", Want: []string{"3 1", "note: …line 2, a rule…", "note: …line 4, a footer"}},
		{Name: "columns, and a header of the same", Options: format.Options{Columns: []string{"a", "b"}}, In: "A, B\r\n1,2\r\n", Want: []string{`2 {"a":1,"b":2}`}},
		{Name: "a name of two columns", Fields: []string{"a"}, In: "a,b,a\n1,2,3\n", Want: []string{"2 1", `note: in: read the first column named "a"; the second is "a_2"`}},
		{Name: "a type for no column", Options: format.Options{Types: map[string]record.Kind{"zipcod": record.Text}}, In: "zipcode\n1\n",
			Want: []string{`2 {"zipcode":1}`, `note: in: input.types names "zipcod"…did you mean "zipcode"?`}},
		{Name: "as many commas in every row", In: "a, kg;b, m\n1,5;2,5\n", Want: []string{`2 {"a, kg":"1,5","b, m":"2,5"}`}},
		{Name: "the separator that gives the fields", Fields: []string{"b"}, In: "a,x|b|c,y\n1,2|3|4,5\n", Want: []string{"2 3"}},
		{Name: "the separator of most rows", In: "a;b\n1,5;\n2,5;\n", Want: []string{`2 {"a":"1,5","b":null}`, `3 {"a":"2,5","b":null}`}},
		{Name: "one column", In: "a\nx|y\nz\n", Want: []string{`2 {"a":"x|y"}`, `3 {"a":"z"}`}},
		{Name: "sep", In: "sep=:\r\na:b,c\r\n1:2\r\n", Want: []string{`3 {"a":1,"b,c":2}`}},
		{Name: "equal and empty names", In: "a,a,,a_2,\n1,2,3,4,\n1,2,3,4,5\n",
			Want: []string{`2 {"a":1,"a_3":2,"column_3":3,"a_2":4}`, `3 {"a":1,"a_3":2,"column_3":3,"a_2":4,"column_5":5}`}},
		{Name: "an index column", In: ",a\nx,y\n", Want: []string{`2 {"column_1":"x","a":"y"}`}},
		{Name: "columns", Options: format.Options{Columns: []string{"a", "b"}}, Fields: []string{"a", "b"}, In: "1,5,6;2\n",
			Want: []string{`1 "1,5,6" 2`}},
		{Name: "one of columns", Options: format.Options{Columns: []string{"a"}}, In: "1,5\n", Want: []string{"1 ! …2 cells…has 1 column;…input.separator…"}},
		{Name: "a slip", Fields: []string{"id", "amout"}, In: "Report\nid;amount\n1;2\n",
			Want: []string{"mismatch: in: no column \"amout\"; did you mean \"amount\"?\n  its columns are \"id\", \"amount\""}},
		{Name: "quantiles as names", In: "path,50%,99%\nx,1,2\n", Want: []string{`2 {"path":"x","50%":1,"99%":2}`}},
		{Name: "years above a value like one", In: "k,2019,2020\nx,1750,1820\n", Want: []string{`2 {"k":"x","2019":1750,"2020":1820}`, "note: …"}},
		{Name: "years above years", In: "x,1990,2012\ny,1985,2007\n", Want: []string{"error: …no header…"}},
		{Name: "a scale as names", In: "k,8,6,4,2\nx,1,5,2,3\n", Want: []string{`2 {"k":"x","8":1,"6":5,"4":2,"2":3}`, "note: …"}},
		{Name: "no header", Fields: []string{"click"}, In: "1,2\n", Want: []string{`mismatch: …'"click"'…input.columns…`}},
		{Name: "not among columns", Options: format.Options{Columns: []string{"a"}}, Fields: []string{"total"}, In: "1\n",
			Want: []string{`mismatch: in: no column "total"…`}},
		{Name: "a bad header", In: "\"a,b\n", Want: []string{"error: in:1: in the header, …never closed"}},
	})
}

func TestTableLimits(t *testing.T) {
	for _, c := range []struct{ in, want string }{
		{"a" + strings.Repeat(",b", maxColumns-1) + "\n1\n", "2 1"},
		{"a" + strings.Repeat(",b", maxColumns) + "\n1\n", "error: in:1: …limit of 65536 columns"},
		{strings.Repeat("title\n", maxSampledRows-1) + "a,b\n1,2\n", "1001 1"},
		{strings.Repeat("title\n", maxSampledRows) + "a,b\n1,2\n", `mismatch: in: no column "a"…`},
		{strings.Repeat("a", format.MaxRecordBytes+1) + "\n1\n", "error: in:1: no header ends within the record limit of 8 MiB"},
	} {
		if got := harness.Describe(c.in, format.CSV, &format.Options{Projection: formattest.Needing("a")}, format.Limits{}); !formattest.Resembles(got[0], c.want) {
			t.Errorf("%.20q of %d bytes gives %.200q, want %q", c.in, len(c.in), got, c.want)
		}
	}
}

func TestNeedWithSeveralReadings(t *testing.T) {
	p := formattest.Needing("repo.name", "repo/name")
	p.Needs = []record.Need{{0, 1}}
	got := harness.Describe("repo.name\nx\n", format.CSV, &format.Options{Projection: p}, format.Limits{})
	if want := []string{`2 "x" _`}; !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestDecimalMarks(t *testing.T) {
	// As a number, a cell prints its value and not its spelling.
	asNumber := format.Options{Types: map[string]record.Kind{"n": record.Number}}
	named := asNumber
	named.Decimal = ','
	n := []string{"n"}
	gap := strings.Repeat(";\n", format.SampleBytes)
	harness.Tell(t, format.CSV, []formattest.Story{
		{Name: "comma", Options: asNumber, Fields: n, In: "k;n\na;1.234\nb;1.234,5\nc;1,234\n", Want: []string{"2 1234", "3 1234.5", "4 1.234"}},
		{Name: "point", Options: asNumber, Fields: n, In: "k;n\na;1.234\nb;2.5\nc;1,234\n", Want: []string{"2 1.234", "3 2.5", "4 1234"}},
		{Name: "shown by another column", Options: asNumber, Fields: n, In: "k;n\n0,5;1.234\n", Want: []string{"2 1234"}},
		{Name: "a read column speaks first", Options: asNumber, Fields: n, In: "k;n\n1,2;1.234\n3,4;2.5\n", Want: []string{"2 1.234", "3 2.5"}},
		{Name: "not shown", Fields: n, In: "k;n\na;1.234\nb;1,234\nc;7\n", Want: []string{"error: in:2: 1.234 …input.decimal…"}},
		{Name: "not shown, and only passed on", In: "k;n\na;1,234\n", Want: []string{`2 {"k":"a","n":"1,234"}`}},
		{Name: "no comma at all", Options: asNumber, Fields: n, In: "k;n\na;1.250\nb;7\n", Want: []string{"error: in:2: 1.250 …input.decimal…"}},
		{Name: "groups in the same column", Options: asNumber, Fields: n, In: "k;n\na;1.250\nb;1.234.567\n", Want: []string{"2 1250", "3 1234567"}},
		{Name: "spaces and a minus", Options: asNumber, Fields: n, In: "k;n\na;1 250,500\nb;−1,250\n", Want: []string{"2 1250.5", "3 -1.25"}},
		{Name: "commas in quotes", Options: asNumber, Fields: n, In: "k,n\na,\"2,5\"\nb,\"0,75\"\nc,\"1,250\"\n", Want: []string{"2 2.5", "3 0.75", "4 1.25"}},
		{Name: "commas in quotes, in another column", Fields: n, In: "k,n\n\"2,5\",1.250\n\"0,75\",7\n", Want: []string{"2 ! …input.decimal…", "3 7"}},
		{Name: "no comma at all, passed on", In: "k;n\na;1.250\n", Want: []string{`2 {"k":"a","n":1.250}`, "note: …input.decimal…"}},
		{Name: "no comma, in a column that is not read", Fields: n, In: "k;n\n1.250;7\n", Want: []string{"2 7"}},
		{Name: "no comma, but points that group", Fields: n, In: "k;n\n1.234.567;1.250\n", Want: []string{"error: …input.decimal…"}},
		{Name: "both in a column", Options: asNumber, Fields: n, In: "k;n\na;1,5\nb;2.5\nc;1.234\n",
			Want: []string{"2 1.5", "3 ! …input.decimal…", "4 ! …input.decimal…"}},
		{Name: "each in its column", Fields: []string{"k", "n"}, Options: asNumber, In: "k;n\n1.2;1,5\n", Want: []string{"2 1.2 1.5"}},
		{Name: "named", Options: named, Fields: n, In: "k,n\na,1.234\nb,\"2,5\"\nc,2.5\n", Want: []string{"2 1234", "3 2.5", "4 ! …input.decimal…"}},
		{Name: "dates and addresses are text", Fields: []string{"k", "n"}, In: "k;n\n14.03.2026;1,5\n10.0.0.1;2\n",
			Want: []string{`2 "14.03.2026" "1,5"`, `3 "10.0.0.1" 2`}},
		{Name: "no semicolons", Options: asNumber, Fields: n, In: "k,n\na,1.234\nb,\"2,5\"\n", Want: []string{"2 1.234", "3 ! …input.decimal…"}},
	})
	harness.Tell(t, format.TSV, []formattest.Story{
		{Name: "a comma in another column", Options: asNumber, Fields: n, In: "k\tn\n0,5\t1,250\n", Want: []string{"2 1.25"}},
		{Name: "bars", Options: asNumber, Fields: n, In: "k|n\na|0,5\nb|1.250\n", Want: []string{"2 0.5", "3 1250"}},
		{Name: "a zero in front", Fields: n, In: "k\tn\na\t1.234\nb\t0.123\n", Want: []string{"2 1.234", "3 0.123"}},
		{Name: "four digits in front", Fields: n, In: "k\tn\n1234.567\t1.234\n", Want: []string{"2 1.234"}},
		{Name: "not shown", Fields: n, In: "k\tn\na\t7\nb\t1.234\n", Want: []string{"error: in:3: 1.234 …input.decimal…"}},
		{Name: "commas that may be either", Fields: n, In: "k\tn\na\t1,250\nb\t2,125\n", Want: []string{"error: in:2: 1,250 …input.decimal…"}},
		{Name: "commas beside small numbers", Options: asNumber, Fields: n, In: "k\tn\na\t1,250\nb\t975\n", Want: []string{"2 1250", "3 975"}},
		{Name: "round thousands", Options: asNumber, Fields: n, In: "k\tn\na\t9,000\n", Want: []string{"2 9000"}},
		{Name: "commas beside a digit", Fields: n, In: "k\tn\na\t1,255\nb\t2\n", Want: []string{"error: in:2: 1,255 …input.decimal…"}},
		{Name: "round numbers beside a decimal comma", Options: asNumber, Fields: n, In: "k\tn\n0,5\t9,000\n", Want: []string{"2 9"}},
		{Name: "declared text", Options: format.Options{Types: map[string]record.Kind{"n": record.Text}}, Fields: n, In: "k\tn\na\t1.234\n", Want: []string{`2 "1.234"`}},
		{Name: "lists show nothing", Fields: n, In: "k\tn\n1,2\t1.234\n1,2,3\t7\n", Want: []string{"error: …input.decimal…"}},
		{Name: "pairs beside points", Fields: []string{"k", "n"}, In: "k\tn\n1,2\t1.234\n3,4\t2.5\n", Want: []string{`2 "1,2" 1.234`, `3 "3,4" 2.5`}},
		{Name: "a column of words", Fields: n, In: "k\tn\n1\tone\n2\t1,000\n3\ttwo\n", Want: []string{`2 "one"`, `3 "1,000"`, `4 "two"`}},
		{Name: "both in a column", Fields: n, In: "k\tn\na\t1,5\nb\t2.5\n", Want: []string{"2 ! …input.decimal…", "3 2.5"}},
	})
	asNumber.Projection = formattest.Needing("n")
	for _, separator := range []string{";", "\t"} {
		for in, want := range map[string][]string{
			"k;n\na;7\n" + gap + "b;1.234\nc;2,5\n": {"2 7", "… 1234", "… 2.5"},
			"k;n\na;7\n" + gap + "b;1.234\n":        {"2 7", "error: …1.234…input.decimal…"},
			"k;n\na;1.234\n" + gap + "b;2.5\n":      {"2 1.234", "… 2.5"},
		} {
			for _, chunkBytes := range []int{100, 1 << 20} {
				got := harness.Describe(strings.ReplaceAll(in, ";", separator), format.CSV, &asNumber, format.Limits{ChunkBytes: chunkBytes})
				if !slices.EqualFunc(got, want, formattest.Resembles) {
					t.Errorf("numbers after the sample give %q, want %q", got, want)
				}
			}
		}
	}
}

func TestEncodings(t *testing.T) {
	harness.Tell(t, format.CSV, []formattest.Story{
		{Name: "named", Options: format.Options{Encoding: "windows-1252"}, In: "a\nK\xf6ln \x80\n", Want: []string{`2 {"a":"Köln €"}`}},
		{Name: "not named", Fields: []string{"a"}, In: "a,b\n1,K\xf6ln\n2,\uFFFD\n", Want: []string{"2 ! …input.encoding…", "3 2"}},
		{Name: "in the header", In: "Gr\xf6\xdfe\n1\n", Want: []string{"error: in:1: …input.encoding…"}},
		{Name: "in a name that is read", Fields: []string{"Größe"}, In: "Gr\xf6\xdfe\n1\n", Want: []string{"mismatch: …input.encoding…"}},
		{Name: "in a name that is not read", Fields: []string{"a"}, In: "a,Gr\xf6\xdfe\n1,2\n", Want: []string{"2 1"}},
		{Name: "UTF-16LE", In: "\xff\xfea\x00\t\x00b\x00\r\x00\n\x00\n\x01\t\x001\x00", Want: []string{`2 {"a":"Ċ","b":1}`}},
		{Name: "UTF-16BE with half a pair", In: "\xfe\xff\x00a\x00\n\xd8\x00\x00\n\x001", Want: []string{"2 ! …utf-16be…input.encoding", `3 {"a":1}`}},
		{Name: "UTF-16 with no mark", Fields: []string{"ab"}, In: "a\x00b\x00\n\x00", Want: []string{"mismatch: …input.encoding…"}},
		{Name: "UTF-16 with no mark, only counted", Fields: []string{}, In: "a\x00\r\x00\n\x001\x00", Want: []string{"error: in:1: …input.encoding…"}},
		{Name: "UTF-16 with no mark and no header", Options: format.Options{Columns: []string{"a"}}, In: "1\x00\n\x002\x00",
			Want: []string{"1 ! …NUL…input.encoding…", "2 ! …NUL…"}},
		{Name: "a NUL in one row", Fields: []string{"a"}, In: "a,b\n1,x\x00\n2,y\n", Want: []string{"2 ! …input.encoding…", "3 2"}},
		{Name: "a mark overrides the name", Options: format.Options{Encoding: "latin1"}, In: "\xef\xbb\xbfa\nö", Want: []string{`2 {"a":"ö"}`}},
		{Name: "a separator's byte inside a character", Options: format.Options{Encoding: "shift_jis"}, In: "a|b\n\x83\x7c|1\n\x83\n",
			Want: []string{`2 {"a":"ポ","b":1}`, "3 ! …input.encoding"}},
	})
}

const comparedSeparators = ",\t;|§"

func TestTableRowsAgreeWithEncodingCSV(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		separator := rapid.SampledFrom([]rune(comparedSeparators)).Draw(t, "separator")
		pieces := []string{"1", "é", " ", "a cell of some thirty-two bytes"}
		if rapid.Bool().Draw(t, "quotes") {
			pieces = append(pieces, ",", "\t", string(separator), `"`, "\n")
		}
		cell := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 3), func(p []string) string { return strings.Join(p, "") })
		var data strings.Builder
		w := csv.NewWriter(&data)
		w.Comma, w.UseCRLF = separator, rapid.Bool().Draw(t, "crlf")
		if err := w.WriteAll(rapid.SliceOfN(rapid.SliceOfN(cell, 1, 8), 1, 30).Draw(t, "rows")); err != nil {
			t.Fatal(err)
		}
		compareTable(t, data.String(), separator, rapid.Uint8().Draw(t, "chunkBytes"))
	})
}

func FuzzTableRows(f *testing.F) {
	f.Add("a,\"b\"\"\n,c\",\n\n1,2\n,,\n\"\"\nx", uint8(3))
	f.Add(strings.Repeat("0123456789,abc,,defghijklmnopqrstuvwxyz0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ,é\nx,y\n", 3), uint8(200))
	f.Add("a\t\"b\t\n\"\t,\r\n\t\n1\t2", uint8(5))
	f.Fuzz(func(t *testing.T, data string, chunkBytes uint8) {
		for _, separator := range comparedSeparators {
			compareTable(t, data, separator, chunkBytes)
		}
	})
}

// compareTable compares with encoding/csv, on what that accepts.
func compareTable(t formattest.Failer, data string, separator rune, chunkBytes uint8) {
	// No row is taken for a header of numbers.
	columns := []string{"1", "2", "3", "4", "5", "6"}
	o := &format.Options{Columns: columns, Separator: separator, Projection: formattest.Needing(columns...), Types: map[string]record.Kind{}}
	for _, name := range columns {
		o.Types[name] = record.Text
	}
	// The first line keeps marks and `sep=` from meaning anything. To encoding/csv a lone CR ends no line.
	// The last keeps any other from being a footer.
	data = "first\n" + data + "\n" + strings.Repeat("last"+string(separator), len(columns)) + "\n"
	if strings.Count(data, "\r") > strings.Count(data, "\r\n") {
		return
	}
	standard := csv.NewReader(strings.NewReader(data))
	standard.Comma, standard.FieldsPerRecord = separator, -1
	if _, err := standard.ReadAll(); err != nil || !format.IsValidText(data, "") || strings.Contains(data, `\"`) {
		return
	}
	standard = csv.NewReader(strings.NewReader(data))
	standard.Comma, standard.FieldsPerRecord = separator, -1
	// Between tabs, a quote does not join what is a whole row without it.
	isWholeRow := func(line string) bool {
		return strings.Count(line, "\t") == len(columns)-1 && strings.Contains(line, `"`)
	}
	if separator == '\t' && slices.ContainsFunc(strings.Split(data, "\n"), isWholeRow) {
		return
	}
	filled := func(cell string) bool { return !format.IsBlank(cell) }
	// encoding/csv turns a CRLF inside quotes into LF.
	sameCell := func(v record.Value, cell string) bool { return strings.ReplaceAll(v.Str(), "\r\n", "\n") == cell }
	nextFilled := func() []string {
		for {
			if cells, err := standard.Read(); err != nil || slices.ContainsFunc(cells, filled) {
				return cells
			}
		}
	}
	d, row := harness.NewDecoder(o), formattest.RowFor(o.Projection)
	for _, c := range formattest.ChunksOf(t, harness.NewSplitter(strings.NewReader(data), "in", format.CSV, o, format.Limits{ChunkBytes: 2*int(chunkBytes) + 1})) {
		for d.Reset(c); d.Next(row); {
			want := append(nextFilled(), make([]string, len(columns))...)
			if line, _ := standard.FieldPos(0); d.Line() != int64(line) {
				t.Fatalf("%q is on line %d, want %d", d.Raw(), d.Line(), line)
			}
			if extra := slices.ContainsFunc(want[len(columns):], filled); extra != (d.Err() != nil) {
				t.Fatalf("%q gives the error %v", d.Raw(), d.Err())
			}
			if d.Err() == nil && !slices.EqualFunc(row, want[:len(columns)], sameCell) {
				t.Fatalf("%q gives %v, want %q", d.Raw(), row, want)
			}
		}
	}
	if lost := nextFilled(); lost != nil {
		t.Fatalf("lost %q", lost)
	}
}

func FuzzTableChunks(f *testing.F) {
	f.Add("Title\r\na;b\r\n\"1\r\n\";2,5\r\n\"x\"y;\"\n3;4\n#\"\n", uint8(5))
	f.Add("a;b\r\n;kg\r\nx;1,5\r\n;2\r\n\r\nTotal;3,5\r\n\"Source: a\nb\"\n```", uint8(6))
	f.Add("#V: 1\n#Fields: a b\n1 2\n#Fields: b\r\n3\n", uint8(7))
	f.Add("sep=§\na§b\n\"x\"§\"y\n1§2", uint8(2))
	f.Add("a\tb\n\"x\t1\n2\ty\"\n3\t\"z\\\"\n\\\\\"\n", uint8(4))
	f.Add("a\tb\n\"x\" y\t\"z\" \n", uint8(9))
	f.Fuzz(func(t *testing.T, data string, chunkBytes uint8) {
		harness.CheckChunking(t, data, format.CSV, &format.Options{Projection: formattest.Needing("*"), Comment: "#"}, chunkBytes)
		harness.CheckChunking(t, data, format.CSV, &format.Options{Projection: formattest.Needing("a")}, chunkBytes)
		harness.CheckChunking(t, data, format.TSV, &format.Options{Projection: formattest.Needing("a", "*"), Escape: '\\'}, chunkBytes)
	})
}
