package json

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/format/formattest"
	"github.com/riffle/riffle/internal/record"
)

var harness = formattest.For(Lines(), Document())

func nestedLists(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestJSONLines(t *testing.T) {
	harness.Tell(t, format.JSONL, []formattest.Story{
		{Name: "empty"},
		{Name: "kinds", In: `{"a":1.50,"b":"7","c":[true,null,{"d":-0}], "e" : {} }`,
			Want: []string{`1 {"a":1.50,"b":"7","c":[true,null,{"d":-0}],"e":{}}`}},
		{Name: "line ends", Fields: []string{"a"}, In: "\xef\xbb\xbf{\"a\":1}\r\n\r\n{\"a\":2}\r{\"a\":3}\n \t\n{\"a\":4}",
			Want: []string{"1 1", "3 2", "4 3", "6 4"}},
		{Name: "missing is not null", Fields: []string{"a", "b"}, In: `{"a":null}` + "\n{}\n" + `{"b":2,"a":1}`,
			Want: []string{"1 null _", "2 _ _", "3 1 2"}},
		{Name: "paths", Fields: []string{"a", "a/b", "a/c/d", "a.b"},
			In:   `{"a":{"b":1,"c":{"d":[2]}},"a.b":3}` + "\n" + `{"a":[{"b":1}]}`,
			Want: []string{`1 {"b":1,"c":{"d":[2]}} 1 [2] 3`, `2 [{"b":1}] _ _ _`}},
		{Name: "escapes", Fields: []string{"é", "b"}, In: `{"\u00e9":"\ud83d\ude00\n\"\/","b":"\ud83d!"}`,
			Want: []string{"1 \"😀\\n\\\"/\" \"\uFFFD!\""}},
		{Name: "the last of a name wins", Fields: []string{"a/b", "c", "*"}, In: `{"a":{"b":1},"c":1,"a":{"x":1,"x":2},"c":2}`,
			Want: []string{`1 _ 2 {"a":{"x":2},"c":2}`}},
		{Name: "what is not read is checked", Fields: []string{"a"},
			In: `{"a":1,"b":01}` + "\n" + `{"a":1,"b":"\x"}` + "\n" + `{"a":1,"b":[1,]}` + "\n" + "{\"a\":1,\"b\":\"\xff\"}\n" +
				`{"a":1} x` + "\n" + `{"a":` + "\n[1]\n7\nhello\n" + `{"a":2}`,
			Want: []string{"1 ! invalid JSON at byte 12: …leading zero…", "2 ! …escape…", "3 ! …expected a value, found ']'; JSON has no trailing comma", "4 ! …input.encoding…",
				"5 ! …the end of the record…", "6 ! …the record ends where…", "7 ! …not a list…", "8 ! …must be a JSON object…",
				"9 ! …expected an object, found 'h'; input.format…", "10 2"}},
		{Name: "a number out of range counts if it is read", Fields: []string{"a"}, In: `{"a":1,"b":1e999}` + "\n" + `{"a":1e999}`,
			Want: []string{"1 1", "2 ! …limit of 400…"}},
		{Name: "depth", Fields: []string{"a"},
			In:   `{"b":` + nestedLists(127) + "}\n" + `{"b":` + nestedLists(128) + "}\n" + `{"a":` + nestedLists(128) + "}",
			Want: []string{"1 _", "2 ! …limit of 128", "3 ! …limit of 128"}},
		{Name: "an array", In: "// today\n[\n{\"a\":1},\n{\n}]", Want: []string{`3 {"a":1}`, "4 {}"}},
		{Name: "an array that is cut off", In: "[{},\n{},\n", Want: []string{"1 {}", "2 {}", "error: …truncated…"}},
		{Name: "indented objects", In: "{\n \"a\": 1\n}\n{\n}\n", Want: []string{`1 {"a":1}`, "4 {}"}},
		{Name: "a first line that only starts like an array", In: "[INFO] up\n{}\n", Want: []string{"1 ! …", "2 {}"}},
		{Name: "a first line that is cut off", In: "{\"a\":[\n{}\n{}\n{\n", Want: []string{"1 ! …", "2 {}", "3 {}", "4 ! …input.format to json"}},
		{Name: "commas between lines", In: "{},\n{} , \n{},{}\n", Want: []string{"1 {}", "2 {}", "3 ! …the end of the record…"}},
		{Name: "comments and fences", Options: format.Options{Comment: "--"}, In: "```jsonl\n# made today\n{}\n  // {}\n-- x\n```\n```json {}\n/ x",
			Want: []string{"3 {}", "7 ! …", "8 ! …"}},
		{Name: "what JSON lacks is named", In: `{"a":NaN}` + "\n" + `{"a":-Infinity}` + "\n{'a':1}\n{} // x",
			Want: []string{"1 ! …no NaN…", "2 ! …Infinity…", "3 ! …double quotes", "4 ! …a comment…"}},
		{Name: "types", Fields: []string{"zip", "at/n", "*"},
			Options: format.Options{ParseTime: formattest.ParseUnix, Types: map[string]record.Kind{"zip": record.Text, "at.n": record.Number, "t": record.Time, "ok": record.Bool}},
			In:      `{"zip":1.10,"at":{"n":"007"},"t":60,"ok":["yes",0,null]}` + "\n" + `{"at":{"n":"many"}}`,
			Want: []string{`1 "1.10" 7 {"zip":"1.10","at":{"n":7},"t":"1970-01-01T00:01:00Z","ok":[true,false,null]}`,
				`2 ! field "at.n": "many" is not a number`}},
		{Name: "too large", RecordBytes: 9, In: `{"a":123}` + "\r\n" + `{"a":1234}` + "\r\n{}\n" + `{"a":12345}`,
			Want: []string{`1 {"a":123}`, "2 ! …larger than the limit of 9 bytes", "3 {}", "4 ! …limit of 9 bytes"}},
	})
}

func TestJSONDocuments(t *testing.T) {
	harness.Tell(t, format.JSON, []formattest.Story{
		{Name: "empty", In: " \n"},
		{Name: "empty array", In: "[ ]\n"},
		{Name: "array", In: "[\r\n {\"a\":\r\n\"]}\\\"\"},\r\n\r\n {\"a\":[{}]}, 7, [1],\"x\",\r\n {\"a\":tru}, {}\r\n]",
			Want: []string{`2 {"a":"]}\""}`, `5 {"a":[{}]}`, "5 ! …object…", "5 ! …not a list…", "5 ! …object…", "6 ! invalid JSON…", "6 {}"}},
		{Name: "comments and fences", In: "```json\n// it's [all\n[{}, # \"one\r\n{} // two\n]\n```", Want: []string{"3 {}", "4 {}"}},
		{Name: "lines below a comment", In: "# today\n{}\n{\"a\":\n{}\n", Want: []string{"2 {}", "3 ! invalid JSON…", "4 {}"}},
		{Name: "one object", In: "{\n \"a\": [\n{}\n]\n}\n", Want: []string{`1 {"a":[{}]}`}},
		{Name: "values in a row", In: "{}\n{\n\"a\":1}{\"a\":2}\n[{}][{}]", Want: []string{"1 {}", `2 {"a":1}`, `3 {"a":2}`, "4 {}", "4 {}"}},
		{Name: "objects and commas", In: "{\"a\":1},\n{\"a\":2}\n", Want: []string{`1 {"a":1}`, `2 {"a":2}`}},
		{Name: "lines", In: "{\"a\":1}\n{\"a\":\n{\"a\":3}\n", Want: []string{`1 {"a":1}`, "2 ! invalid JSON…", `3 {"a":3}`}},
		{Name: "lines, the first bad", In: "{\"a\":\"x\n{\"a\":2}\n", Want: []string{"1 ! invalid JSON…", `2 {"a":2}`}},
		{Name: "lines, the first cut at a colon", In: "{\"a\":\n{\"a\":2}\n{\"a\":3}", Want: []string{"1 ! invalid JSON…", `2 {"a":2}`, `3 {"a":3}`}},
		{Name: "cut off between records", In: "[{},\n{}", Want: []string{"1 {}", "2 {}", "error: in:2: …truncated…"}},
		{Name: "cut off in a record", In: "[{},\n{\"a\":\n", Want: []string{"1 {}", "error: in:2: …truncated…"}},
		{Name: "cut off in a number", In: "[{},\n12", Want: []string{"1 {}", "error: in:2: …truncated…"}},
		{Name: "no comma", In: "[{}\n{}]", Want: []string{"1 {}", "error: in:2: …expected ',' or ']'…"}},
		{Name: "too large", RecordBytes: 9, In: "[{\"a\":123},\n{\"a\":\r\n\"]\\\"}\"},\n{}]",
			Want: []string{`1 {"a":123}`, "2 ! …limit of 9 bytes", "4 {}"}},
	})
}

func TestJSONWithMoreNamesThanAreLearnt(t *testing.T) {
	var in strings.Builder
	var want []string
	for i := range 2 * maxCachedPrefixes {
		fmt.Fprintf(&in, `{"k%d":0,"a":%d,"%s":0,"b%d":0}`+"\n", i, i, strings.Repeat("x", i%(2*maxCachedPrefixBytes)), i)
		want = append(want, fmt.Sprint(i+1, " ", i))
	}
	if got := harness.Describe(in.String(), format.JSONL, &format.Options{Projection: formattest.Needing("a")}, format.Limits{}); !slices.Equal(got, want) {
		t.Fatalf("got %q", got)
	}
}

// standardJSON decodes as encoding/json does, keeping the spelling of numbers.
func standardJSON(t formattest.Failer, s string) (v any) {
	t.Helper()
	d := json.NewDecoder(strings.NewReader(s))
	d.UseNumber()
	if err := d.Decode(&v); err != nil {
		t.Fatalf("%q: %v", s, err)
	}
	return v
}

func drawJSON(t *rapid.T, depth int) string {
	oneOf := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "token") }
	shape := "{}"
	if depth > 0 {
		shape = oneOf("", "", "{}", "[]")
	}
	if shape == "" || depth == 4 {
		return oneOf("null", "true", "false", "0", "-0", "1.50", "-12e-3", "1E+2", "12345678901234567890",
			`""`, `"é😀"`, `"a text of several words"`, `"\"\\\/\b\f\n\r\t"`, `"\u00e9\ud83d\ude00\ud83d\u0000"`)
	}
	members := make([]string, rapid.IntRange(0, 4).Draw(t, "members"))
	for i := range members {
		if shape == "{}" {
			members[i] = oneOf(`"a"`, `"b"`, `"c"`, `"\u0061"`, `""`, `"a name longer than two words"`) + oneOf(":", ": ", "\t:")
		}
		members[i] += drawJSON(t, depth+1)
	}
	return shape[:1] + strings.Join(members, oneOf(",", " , ")) + shape[1:]
}

func TestJSONLinesAgreeWithEncodingJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var lines []string
		for range 5 {
			line := drawJSON(t, 0)
			at := rapid.IntRange(0, len(line)-1).Draw(t, "at")
			slip := rapid.SampledFrom(strings.Split("\"\\,:{}[]0-.e \x01\xff", "")).Draw(t, "slip")
			lines = append(lines, line, line[:at], line[:at]+line[at+1:], line[:at]+slip+line[at:], line[:at]+slip+line[at+1:], line)
		}
		compareJSONLines(t, strings.Join(lines, "\n"))
	})
}

func FuzzJSONLines(f *testing.F) {
	f.Add(`{"a":1,"b":{"a":"x\u00e9","c":[1,{"d":null}]},"long name of a field":-1.5e+3}` + "\n" + `{"a":1,"b":{"a":true},"b":0}`)
	f.Add(`{ "a" : "\ud83d\ude00\ud83d" , "z":[ ] }` + "\n" + `{ "a" : 0.10 , "z":{ },}` + "\n" + `{ "a" : }`)
	f.Add(`{"z":"0123456789\\","a":12345678901234567890}` + "\n" + `{"z":"é","a":-}` + "\n{}\n{\"z\":1}}")
	f.Add(`{"a":-12.25,"z":"0123456789abcdef"}` + "\n" + `{"a":0.05,"z":"0123456789abcdef"}` + "\n" + `{"a":-0,"z":"0123456789abcdef"}`)
	f.Fuzz(func(t *testing.T, data string) { compareJSONLines(t, data) })
}

// compareJSONLines gives all lines to one decoder, so each meets what the others taught it.
func compareJSONLines(t formattest.Failer, data string) {
	for _, p := range []*record.Projection{formattest.Needing(), formattest.Needing("a", "b/a", "b/c"), formattest.Needing("b", "b/a", "*")} {
		d, row := harness.NewDecoder(&format.Options{Projection: p}), formattest.RowFor(p)
		for d.Reset(format.Chunk{Dialect: format.Dialect{Format: format.JSONL}, Data: []byte(data)}); d.Next(row); {
			raw := strings.TrimSuffix(strings.TrimRight(string(d.Raw()), " \t"), ",")
			valid := json.Valid([]byte(raw)) && utf8.ValidString(raw) && strings.TrimSpace(raw)[0] == '{'
			if d.Err() != nil && strings.Contains(d.Err().Error(), "the limit of") {
				continue
			}
			if valid != (d.Err() == nil) {
				t.Fatalf("%q: encoding/json says %t, but the error is %v", raw, valid, d.Err())
			}
			if valid {
				compareJSON(t, standardJSON(t, raw), p, row)
			}
		}
	}
}

func compareJSON(t formattest.Failer, whole any, p *record.Projection, row []record.Value) {
	t.Helper()
	fields := p.Fields
	if p.Whole != record.NoSlot {
		fields = append(slices.Clone(fields), record.Field{Slot: p.Whole})
	}
	for _, f := range fields {
		want, present := whole, true
		for _, name := range f.Path {
			object, _ := want.(map[string]any)
			want, present = object[name]
		}
		got := row[f.Slot]
		if got.Missing() == present || !reflect.DeepEqual(standardJSON(t, got.String()), want) {
			t.Fatalf("%q is %v, want %v", f.Name(), got, want)
		}
		if spelled, ok := want.(json.Number); ok {
			if n, _ := record.ParseNumber(string(spelled), '.'); record.Compare(got, n.Typed()) != 0 {
				t.Fatalf("%q has another value than %s", f.Name(), spelled)
			}
		}
	}
}

func FuzzJSONDocument(f *testing.F) {
	f.Add("[{\"a\":\"]\\\"\"},\r\n {\"b\":[1,{}]}, 3]", uint8(4))
	f.Add("{\n}{\"a\":1} x \"y\"", uint8(1))
	f.Add("```json\n[{}, // a\r\n{} # b\n, / ,``]\n```", uint8(2))
	f.Fuzz(func(t *testing.T, data string, chunkBytes uint8) {
		o := &format.Options{Projection: formattest.Needing("*")}
		harness.CheckChunking(t, data, format.JSON, o, chunkBytes)
		harness.CheckChunking(t, data, format.JSONL, o, chunkBytes)
		var elements []json.RawMessage
		if json.Unmarshal([]byte(data), &elements) != nil || elements == nil {
			return
		}
		var got []json.RawMessage
		d := harness.NewDecoder(o)
		for _, c := range formattest.ChunksOf(t, harness.NewSplitter(strings.NewReader(data), "in", format.JSON, o, format.Limits{ChunkBytes: int(chunkBytes) + 1})) {
			for d.Reset(c); d.Next(formattest.RowFor(o.Projection)); {
				got = append(got, d.Raw())
			}
		}
		if !slices.EqualFunc(got, elements, slices.Equal) {
			t.Fatalf("got %q, want %q", got, elements)
		}
	})
}
