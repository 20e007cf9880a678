package format

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/record"
)

func TestTableRows(t *testing.T) {
	tell(t, CSV, []story{
		{name: "empty", fields: []string{"a"}},
		{name: "only empty rows", fields: []string{"a"}, in: "\n,,\n"},
		{name: "header only", fields: []string{"a"}, in: "a,b"},
		{name: "kinds", in: "a,b,c,d,e,f,g\n007, 12 ,TRUE,,\"50,000\",2026-03-01,/1\n",
			want: []string{`2 {"a":"007","b":12,"c":true,"d":null,"e":"50,000","f":"2026-03-01","g":"/1"}`}},
		{name: "line ends", in: "\xef\xbb\xbf\"a\"\r\n1\r2\n\r\n3", want: []string{`2 {"a":1}`, `3 {"a":2}`, `5 {"a":3}`}},
		{name: "quotes", in: "a,b\n\"x, \"\"y\"\"\",\"one\r\ntwo\n\"\n5\" nail,\"z\" \n",
			want: []string{`2 {"a":"x, \"y\"","b":"one\r\ntwo\n"}`, `5 {"a":"5\" nail","b":"z"}`}},
		{name: "ragged", in: "a,b,c\n1,2\n1,2,3,4\n5,6,7,,\n , ,\n,,,8\n",
			want: []string{`2 {"a":1,"b":2,"c":null}`, "3 ! the row has 4 cells, but the table has 3 columns…", `4 {"a":5,"b":6,"c":7}`, "6 ! …4 cells…"}},
		{name: "unclosed quote", fields: []string{"a"}, in: "a,b\n1,\"x\n2,y\n3,\"z\"\n4,\"w\n5,v",
			want: []string{"2 ! …never closed", "3 2", "4 3", "5 ! …never closed", "6 5"}},
		{name: "unclosed quote far from the next", fields: []string{"a"}, recordBytes: 14, in: "a,b\n1,\"x\n2,y\n3,y\n4,y\n5,y\n",
			want: []string{"2 ! …never closed", "3 2", "4 3", "5 4", "6 5"}},
		{name: "spaces before quotes", in: "\"a\", \"b\"\n1,  \"x, \"\"y\"\"\" \n2, \"Big\" Joe\n3, \"x\n4, y\"\n",
			want: []string{`2 {"a":1,"b":"x, \"y\""}`, `3 {"a":2,"b":"\"Big\" Joe"}`, `4 {"a":3,"b":"\"x"}`, `5 {"a":4,"b":"y\""}`}},
		{name: "a space after each separator", in: "a, b, c,\n x , TRUE,\" y \"\n1,  , \"z \"\n",
			want: []string{`2 {"a":"x","b":true,"c":" y "…`, `3 {"a":1,"b":null,"c":"z "…`}},
		{name: "a space after some separators", in: "a, b,c\n x , y, z\n", want: []string{`2 {"a":" x ","b":" y","c":" z"}`}},
		{name: "spaces and no header", options: Options{Columns: []string{"a", "b"}}, in: "39, clerk\n", want: []string{`1 {"a":39,"b":"clerk"}`}},
		{name: "another separator in the title and in each row", in: "By me; today\na,b\n1,x; y\n2,x; y\n",
			want: []string{`3 {"a":1,"b":"x; y"}`, `4 {"a":2,"b":"x; y"}`, "note: …skipped 1 row…"}},
		{name: "totals last", fields: []string{"b"}, in: "a,b\r\nx,1\r\n\"Grand Total:\",1\r\n,\r\n",
			want: []string{"2 1", "3 1", "note: in: read line 3 as a record…totals…"}},
		{name: "totals skipped", options: Options{Comment: "Total"}, fields: []string{"b"}, in: "a,b\nx,1\nTotal,1", want: []string{"2 1"}},
		{name: "names like totals", fields: []string{"b"}, in: "a,b\nTotal,1\nTotal Oil,2\n", want: []string{"2 1", "3 2"}},
		{name: "files joined into one", fields: []string{"a"}, in: "a, b\n1,2\na, b\na,3\n\xef\xbb\xbf\"a\",\"b\"\n",
			want: []string{"2 1", "3 ! …repeats the header…", `4 "a"`, "5 ! …repeats the header…"}},
		{name: "data like a header of numbers", fields: []string{"0"}, in: "0,1\n0,1\n", want: []string{"2 0"}},
		{name: "text after a quote", fields: []string{"a"}, in: "a,b\n\"Big\" Joe,1\n2,3", want: []string{"2 ! text follows…", "3 2"}},
		{name: "too large", fields: []string{"a"}, recordBytes: 14, in: "a,b\n1,\"one\r\ntwo\r\nthree\r\n\"\"four\"\r\n2,3\n4,five six seven eight\n5,6",
			want: []string{"2 ! …limit of 14 bytes", "6 2", "7 ! …limit of 14 bytes", "8 5"}},
		{name: "too large and never closed", fields: []string{"a"}, recordBytes: 14, in: "a,b\n1,\"one\ntwo\nthree\nfour\nfive\n",
			want: []string{"error: in:2: …never closed…"}},
		{name: "comments", options: Options{Comment: "#"}, in: "# a,\"b\na,b\n#,\"\n1,\"\n#\"\n", want: []string{`4 {"a":1,"b":"\n#"}`}},
		{name: "nulls and types", in: "Zip,n,ok,t,x\n007,1.50,Y,60,NA\n1,many,,,\n",
			options: Options{Nulls: []string{"NA"}, ParseTime: parseUnix,
				Types: map[string]record.Kind{"zip": record.Text, "n": record.Number, "ok": record.Bool, "t": record.Time}},
			want: []string{`2 {"Zip":"007","n":1.5,"ok":true,"t":"1970-01-01T00:01:00Z","x":null}`, `3 ! field "n": "many" is not a number`}},
		{name: "a space as the separator", options: Options{Separator: ' '}, in: "a b c\n1  \"x y\"\n", want: []string{`2 {"a":1,"b":null,"c":"x y"}`}},
		{name: "a separator of two bytes", options: Options{Separator: '§'}, in: "a§b\n\"§\"§¢1\n", want: []string{`2 {"a":"§","b":"¢1"}`}},
	})
	tell(t, TSV, []story{
		{name: "quotations", in: "a\tb\n\"Big\" Joe\t\"x\ty\"\n", want: []string{`2 {"a":"\"Big\" Joe","b":"x\ty"}`}},
		{name: "quotes that are never closed", fields: []string{"a"}, in: "a\tb\n\"Giliap\t1\nx\t2\n\"y\nz\"\t3\n\"w\t4\n",
			want: []string{`2 "\"Giliap"`, `3 "x"`, `4 "y\nz"`, `6 "\"w"`}},
		{name: "a quote that is open at the limit", fields: []string{"b"}, recordBytes: 14, in: "a\tb\n\"x\t1\ny\t2\ny\t3\ny\t4\ny\t5\n",
			want: []string{"2 1", "3 2", "4 3", "5 4", "6 5"}},
		{name: "commas in cells", in: "a,b,c\td\n1,2,3\t4\n", want: []string{`2 {"a,b,c":"1,2,3","d":4}`}},
	})
}

func TestTableHeaders(t *testing.T) {
	tell(t, CSV, []story{
		{name: "case and spaces", fields: []string{"day", "city", "*"}, in: "Day, CITY ,Other\n1,x,y\n",
			want: []string{`2 1 "x" {"day":1,"city":"x","Other":"y"}`}},
		{name: "an exact name comes first", fields: []string{"a"}, in: "A,a\n1,2\n", want: []string{"2 2"}},
		{name: "title", fields: []string{"day"}, in: "Sales, March\n,,\n\nby \"day\"\nday,city,n\n1,x,2\n",
			want: []string{"6 1", "note: in: skipped 2 rows above the header"}},
		{name: "title, no field named", in: "Sales,,\nday,city,n\n1,x,2\n3,y,4\n",
			want: []string{`3 {"day":1,"city":"x","n":2}`, `4 {"day":3,"city":"y","n":4}`, "note: …1 row above…"}},
		{name: "title as wide as the rows", in: "Sales, March\na,b,note\n1,2,\n3,4,\n",
			want: []string{`3 {"a":1,"b":2,"note":null}`, `4 {"a":3,"b":4,"note":null}`, "note: …"}},
		{name: "more titles than rows", in: "Report\nBy me\nToday\na;b\n1;2\n", want: []string{`5 {"a":1,"b":2}`, "note: …3 rows above…"}},
		{name: "padded title over rows of one cell", in: "Title,,\na,b,c\n1,,\n2,,\n",
			want: []string{`3 {"a":1,"b":null,"c":null}`, `4 {"a":2,"b":null,"c":null}`, "note: …1 row above…"}},
		{name: "a title that is the job's one field", fields: []string{"sales"}, in: "Sales\nday;sales\n1;2\n3;4\n",
			want: []string{"3 2", "4 4", "note: in: skipped 1 row above the header"}},
		{name: "a title that holds the job's one field", fields: []string{"sales"}, in: "Sales, March\nday,city,sales\n1,x,2\n", want: []string{"3 2", "note: …"}},
		{name: "such a title, padded", fields: []string{"sales"}, in: "Sales,,\nday,city,sales\n1,x,2\n", want: []string{"3 2", "note: …"}},
		{name: "a title with a number", in: "Sales,2026,\nland,2019,2020\nx,1,2\n",
			want: []string{`3 {"land":"x","2019":1,"2020":2}`, "note: …1 row above…line 2…input.separator…", "note: …holds a number…"}},
		{name: "a title over a margin", in: "Sales,,,\n,,March,\n,,a,b\n,,x,y\n",
			want: []string{`4 {"column_1":null,"column_2":null,"a":"x","b":"y"}`, "note: …2 rows above…"}},
		{name: "a title over an empty column", in: "Sales,,\na,,b\nx,,y\n", want: []string{`3 {"a":"x","column_2":null,"b":"y"}`, "note: …"}},
		{name: "a header with a gap", in: "a,,c\nx,1,2\n", want: []string{`2 {"a":"x","column_2":1,"c":2}`}},
		{name: "a header that is too short", in: "a,b\n1,2,3\n4,5,6\n", want: []string{"2 ! …3 cells…", "3 ! …3 cells…"}},
		{name: "lists more regular than the rows", in: "id,tags,note\n1,a|b,x\n2,c|d\n3,e|f\n",
			want: []string{`2 {"id":1,"tags":"a|b","note":"x"}`, `3 {"id":2,"tags":"c|d","note":null}`, `4 {"id":3,"tags":"e|f","note":null}`}},
		{name: "commas in the title and in every row", in: "Sales, March\na;b\nx;1,5\ny;2,5\n",
			want: []string{`3 {"a":"x","b":"1,5"}`, `4 {"a":"y","b":"2,5"}`, "note: …"}},
		{name: "a comma in the title, and quotes", in: "Sales, March\n\"a\";\"b\"\n\"x\";1\n", want: []string{`3 {"a":"x","b":1}`, "note: …"}},
		{name: "one column of decimal commas", in: "n\n1,5\n2,5\n", want: []string{"2 ! …input.separator…", "3 ! …input.separator…"}},
		{name: "one column of named decimal commas", options: Options{Decimal: ','}, in: "n\n1,5\n2,5\n", want: []string{`2 {"n":"1,5"}`, `3 {"n":"2,5"}`}},
		{name: "no header, and no field named", in: "x,1\ny,2\n", want: []string{`2 {"x":"y","1":2}`, "note: in: took line 1 for the header…input.columns…"}},
		{name: "columns, and a header of the same", options: Options{Columns: []string{"a", "b"}}, in: "A, B\r\n1,2\r\n", want: []string{`2 {"a":1,"b":2}`}},
		{name: "a name of two columns", fields: []string{"a"}, in: "a,b,a\n1,2,3\n", want: []string{"2 1", `note: in: read the first column named "a"; the second is "a_2"`}},
		{name: "a type for no column", options: Options{Types: map[string]record.Kind{"zipcod": record.Text}}, in: "zipcode\n1\n",
			want: []string{`2 {"zipcode":1}`, `note: in: input.types names "zipcod"…did you mean "zipcode"?`}},
		{name: "as many commas in every row", in: "a, kg;b, m\n1,5;2,5\n", want: []string{`2 {"a, kg":"1,5","b, m":"2,5"}`}},
		{name: "the separator that gives the fields", fields: []string{"b"}, in: "a,x|b|c,y\n1,2|3|4,5\n", want: []string{"2 3"}},
		{name: "the separator of most rows", in: "a;b\n1,5;\n2,5;\n", want: []string{`2 {"a":"1,5","b":null}`, `3 {"a":"2,5","b":null}`}},
		{name: "one column", in: "a\nx|y\nz\n", want: []string{`2 {"a":"x|y"}`, `3 {"a":"z"}`}},
		{name: "sep", in: "sep=:\r\na:b,c\r\n1:2\r\n", want: []string{`3 {"a":1,"b,c":2}`}},
		{name: "equal and empty names", in: "a,a,,a_2,\n1,2,3,4,\n1,2,3,4,5\n",
			want: []string{`2 {"a":1,"a_3":2,"column_3":3,"a_2":4}`, `3 {"a":1,"a_3":2,"column_3":3,"a_2":4,"column_5":5}`}},
		{name: "an index column", in: ",a\nx,y\n", want: []string{`2 {"column_1":"x","a":"y"}`}},
		{name: "columns", options: Options{Columns: []string{"a", "b"}}, fields: []string{"a", "b"}, in: "1,5,6;2\n",
			want: []string{`1 "1,5,6" 2`}},
		{name: "one of columns", options: Options{Columns: []string{"a"}}, in: "1,5\n", want: []string{"1 ! …2 cells…has 1 column;…input.separator…"}},
		{name: "a slip", fields: []string{"id", "amout"}, in: "Report\nid;amount\n1;2\n",
			want: []string{"mismatch: in: no column \"amout\"; did you mean \"amount\"?\n  its columns are \"id\", \"amount\""}},
		{name: "no header", fields: []string{"click"}, in: "1,2\n", want: []string{`mismatch: …'"click"'…input.columns…`}},
		{name: "not among columns", options: Options{Columns: []string{"a"}}, fields: []string{"total"}, in: "1\n",
			want: []string{`mismatch: in: no column "total"…`}},
		{name: "a bad header", in: "\"a,b\n", want: []string{"error: in:1: in the header, …never closed"}},
	})
}

func TestTableLimits(t *testing.T) {
	for _, c := range []struct{ in, want string }{
		{"a" + strings.Repeat(",b", maxColumns-1) + "\n1\n", "2 1"},
		{"a" + strings.Repeat(",b", maxColumns) + "\n1\n", "error: in:1: …limit of 65536 columns"},
		{strings.Repeat("title\n", maxSampledRows-1) + "a,b\n1,2\n", "1001 1"},
		{strings.Repeat("title\n", maxSampledRows) + "a,b\n1,2\n", `mismatch: in: no column "a"…`},
		{strings.Repeat("a", MaxRecordBytes+1) + "\n1\n", "error: in:1: no header ends within the record limit of 8 MiB"},
	} {
		if got := describe(c.in, CSV, &Options{Projection: needing("a")}, Limits{}); !resembles(got[0], c.want) {
			t.Errorf("%.20q of %d bytes gives %.200q, want %q", c.in, len(c.in), got, c.want)
		}
	}
}

func TestNeedWithSeveralReadings(t *testing.T) {
	p := needing("repo.name", "repo/name")
	p.Needs = []record.Need{{0, 1}}
	got := describe("repo.name\nx\n", CSV, &Options{Projection: p}, Limits{})
	if want := []string{`2 "x" _`}; !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestDecimalMarks(t *testing.T) {
	// As a number, a cell prints its value and not its spelling.
	asNumber := Options{Types: map[string]record.Kind{"n": record.Number}}
	named := asNumber
	named.Decimal = ','
	n := []string{"n"}
	late := "k;n\n" + strings.Repeat(";\n", sampleBytes/2)
	tell(t, CSV, []story{
		{name: "comma", options: asNumber, fields: n, in: "k;n\na;1.234\nb;1.234,5\nc;1,234\n", want: []string{"2 1234", "3 1234.5", "4 1.234"}},
		{name: "point", options: asNumber, fields: n, in: "k;n\na;1.234\nb;2.5\nc;1,234\n", want: []string{"2 1.234", "3 2.5", "4 1234"}},
		{name: "shown by another column", options: asNumber, fields: n, in: "k;n\n0,5;1.234\n", want: []string{"2 1234"}},
		{name: "a read column speaks first", options: asNumber, fields: n, in: "k;n\n1,2;1.234\n3,4;2.5\n", want: []string{"2 1.234", "3 2.5"}},
		{name: "not shown", fields: n, in: "k;n\na;1.234\nb;1,234\nc;7\n", want: []string{"2 ! …input.decimal…", "3 ! …input.decimal…", "4 7"}},
		{name: "not shown, and only passed on", in: "k;n\na;1,234\n", want: []string{`2 {"k":"a","n":"1,234"}`}},
		{name: "no comma at all", options: asNumber, fields: n, in: "k;n\na;1.250\nb;7\n", want: []string{"2 1.25", "3 7", `note: in: …1.250…input.decimal…`}},
		{name: "no comma at all, passed on", in: "k;n\na;1.250\n", want: []string{`2 {"k":"a","n":1.250}`, "note: …input.decimal…"}},
		{name: "no comma, in a column that is not read", fields: n, in: "k;n\n1.250;7\n", want: []string{"2 7"}},
		{name: "no comma, but points that group", fields: n, in: "k;n\n1.234.567;1.250\n", want: []string{"2 ! …input.decimal…"}},
		{name: "both in a column", options: asNumber, fields: n, in: "k;n\na;1,5\nb;2.5\nc;1.234\n",
			want: []string{"2 1.5", "3 ! …input.decimal…", "4 ! …input.decimal…"}},
		{name: "each in its column", fields: []string{"k", "n"}, options: asNumber, in: "k;n\n1.2;1,5\n", want: []string{"2 1.2 1.5"}},
		{name: "named", options: named, fields: n, in: "k,n\na,1.234\nb,\"2,5\"\nc,2.5\n", want: []string{"2 1234", "3 2.5", "4 ! …input.decimal…"}},
		{name: "dates and addresses are text", fields: []string{"k", "n"}, in: "k;n\n14.03.2026;1,5\n10.0.0.1;2\n",
			want: []string{`2 "14.03.2026" "1,5"`, `3 "10.0.0.1" 2`}},
		{name: "no semicolons", options: asNumber, fields: n, in: "k,n\na,1.234\nb,\"2,5\"\n", want: []string{"2 1.234", "3 ! …input.decimal…"}},
	})
	asNumber.Projection = needing("n")
	got := describe(late+"a;2,5\nb;1.234\n", CSV, &asNumber, Limits{})
	if want := []string{"… 2.5", "… ! …input.decimal…"}; !slices.EqualFunc(got, want, resembles) {
		t.Errorf("numbers after the sample give %q", got)
	}
}

func TestEncodings(t *testing.T) {
	tell(t, CSV, []story{
		{name: "named", options: Options{Encoding: "windows-1252"}, in: "a\nK\xf6ln \x80\n", want: []string{`2 {"a":"Köln €"}`}},
		{name: "not named", fields: []string{"a"}, in: "a,b\n1,K\xf6ln\n2,\uFFFD\n", want: []string{"2 ! …input.encoding…", "3 2"}},
		{name: "in the header", in: "Gr\xf6\xdfe\n1\n", want: []string{"error: in:1: …input.encoding…"}},
		{name: "in a name that is read", fields: []string{"Größe"}, in: "Gr\xf6\xdfe\n1\n", want: []string{"mismatch: …input.encoding…"}},
		{name: "in a name that is not read", fields: []string{"a"}, in: "a,Gr\xf6\xdfe\n1,2\n", want: []string{"2 1"}},
		{name: "UTF-16LE", in: "\xff\xfea\x00\t\x00b\x00\r\x00\n\x00\n\x01\t\x001\x00", want: []string{`2 {"a":"Ċ","b":1}`}},
		{name: "UTF-16BE with half a pair", in: "\xfe\xff\x00a\x00\n\xd8\x00\x00\n\x001", want: []string{"2 ! …utf-16be…input.encoding", `3 {"a":1}`}},
		{name: "UTF-16 with no mark", fields: []string{"ab"}, in: "a\x00b\x00\n\x00", want: []string{"mismatch: …input.encoding…"}},
		{name: "UTF-16 with no mark, only counted", fields: []string{}, in: "a\x00\r\x00\n\x001\x00", want: []string{"error: in:1: …input.encoding…"}},
		{name: "a mark overrides the name", options: Options{Encoding: "latin1"}, in: "\xef\xbb\xbfa\nö", want: []string{`2 {"a":"ö"}`}},
		{name: "a separator's byte inside a character", options: Options{Encoding: "shift_jis"}, in: "a|b\n\x83\x7c|1\n\x83\n",
			want: []string{`2 {"a":"ポ","b":1}`, "3 ! …input.encoding"}},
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
func compareTable(t failer, data string, separator rune, chunkBytes uint8) {
	// No row is taken for a header of numbers.
	columns := []string{"1", "2", "3", "4", "5", "6"}
	o := &Options{Columns: columns, Separator: separator, Projection: needing(columns...), Types: map[string]record.Kind{}}
	for _, name := range columns {
		o.Types[name] = record.Text
	}
	// The first line keeps marks and `sep=` from meaning anything. To encoding/csv a lone CR ends no line.
	data = "first\n" + data
	if strings.Count(data, "\r") > strings.Count(data, "\r\n") {
		return
	}
	standard := csv.NewReader(strings.NewReader(data))
	standard.Comma, standard.FieldsPerRecord = separator, -1
	if _, err := standard.ReadAll(); err != nil || !utf8.ValidString(data) {
		return
	}
	standard = csv.NewReader(strings.NewReader(data))
	standard.Comma, standard.FieldsPerRecord = separator, -1
	filled := func(cell string) bool { return !isBlank(cell) }
	// encoding/csv turns a CRLF inside quotes into LF.
	sameCell := func(v record.Value, cell string) bool { return strings.ReplaceAll(v.Str(), "\r\n", "\n") == cell }
	nextFilled := func() []string {
		for {
			if cells, err := standard.Read(); err != nil || slices.ContainsFunc(cells, filled) {
				return cells
			}
		}
	}
	d, row := NewDecoder(o), rowFor(o.Projection)
	for _, c := range chunksOf(t, NewSplitter(strings.NewReader(data), "in", CSV, o, Limits{ChunkBytes: 2*int(chunkBytes) + 1})) {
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
	f.Add("sep=§\na§b\n\"x\"§\"y\n1§2", uint8(2))
	f.Add("a\tb\n\"x\" y\t\"z\" \n", uint8(9))
	f.Fuzz(func(t *testing.T, data string, chunkBytes uint8) {
		checkChunking(t, data, CSV, &Options{Projection: needing("*"), Comment: "#"}, chunkBytes)
		checkChunking(t, data, CSV, &Options{Projection: needing("a")}, chunkBytes)
	})
}
