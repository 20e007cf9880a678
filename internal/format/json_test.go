package format

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/record"
)

func nestedLists(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestJSONLines(t *testing.T) {
	tell(t, JSONL, []story{
		{name: "empty"},
		{name: "kinds", in: `{"a":1.50,"b":"7","c":[true,null,{"d":-0}], "e" : {} }`,
			want: []string{`1 {"a":1.50,"b":"7","c":[true,null,{"d":-0}],"e":{}}`}},
		{name: "line ends", fields: []string{"a"}, in: "\xef\xbb\xbf{\"a\":1}\r\n\r\n{\"a\":2}\r{\"a\":3}\n \t\n{\"a\":4}",
			want: []string{"1 1", "3 2", "4 3", "6 4"}},
		{name: "missing is not null", fields: []string{"a", "b"}, in: `{"a":null}` + "\n{}\n" + `{"b":2,"a":1}`,
			want: []string{"1 null _", "2 _ _", "3 1 2"}},
		{name: "paths", fields: []string{"a", "a/b", "a/c/d", "a.b"},
			in:   `{"a":{"b":1,"c":{"d":[2]}},"a.b":3}` + "\n" + `{"a":[{"b":1}]}`,
			want: []string{`1 {"b":1,"c":{"d":[2]}} 1 [2] 3`, `2 [{"b":1}] _ _ _`}},
		{name: "escapes", fields: []string{"é", "b"}, in: `{"\u00e9":"\ud83d\ude00\n\"\/","b":"\ud83d!"}`,
			want: []string{"1 \"😀\\n\\\"/\" \"\uFFFD!\""}},
		{name: "the last of a name wins", fields: []string{"a/b", "c", "*"}, in: `{"a":{"b":1},"c":1,"a":{"x":1,"x":2},"c":2}`,
			want: []string{`1 _ 2 {"a":{"x":2},"c":2}`}},
		{name: "what is not read is checked", fields: []string{"a"},
			in: `{"a":1,"b":01}` + "\n" + `{"a":1,"b":"\x"}` + "\n" + `{"a":1,"b":[1,]}` + "\n" + "{\"a\":1,\"b\":\"\xff\"}\n" +
				`{"a":1} x` + "\n" + `{"a":` + "\n[1]\n7\nhello\n" + `{"a":2}`,
			want: []string{"1 ! invalid JSON at byte 12: …leading zero…", "2 ! …escape…", "3 ! …expected a value, found ']'", "4 ! …input.encoding…",
				"5 ! …the end of the record…", "6 ! …the record ends where…", "7 ! …not a list…", "8 ! …must be a JSON object…",
				"9 ! …expected an object, found 'h'; input.format…", "10 2"}},
		{name: "a number out of range counts if it is read", fields: []string{"a"}, in: `{"a":1,"b":1e999}` + "\n" + `{"a":1e999}`,
			want: []string{"1 1", "2 ! …limit of 400…"}},
		{name: "depth", fields: []string{"a"},
			in:   `{"b":` + nestedLists(127) + "}\n" + `{"b":` + nestedLists(128) + "}\n" + `{"a":` + nestedLists(128) + "}",
			want: []string{"1 _", "2 ! …limit of 128", "3 ! …limit of 128"}},
		{name: "a document", in: "[\n{\"a\":1},\n{\n", want: []string{"1 ! …input.format to json", "2 ! …input.format to json", "3 ! …input.format to json"}},
		{name: "comments", options: Options{Comment: "#"}, in: "# made today\n{}", want: []string{"2 {}"}},
		{name: "types", fields: []string{"zip", "at/n", "*"},
			options: Options{ParseTime: parseUnix, Types: map[string]record.Kind{"zip": record.Text, "at.n": record.Number, "t": record.Time, "ok": record.Bool}},
			in:      `{"zip":1.10,"at":{"n":"007"},"t":60,"ok":["yes",0,null]}` + "\n" + `{"at":{"n":"many"}}`,
			want: []string{`1 "1.10" 7 {"zip":"1.10","at":{"n":7},"t":"1970-01-01T00:01:00Z","ok":[true,false,null]}`,
				`2 ! field "at.n": "many" is not a number`}},
		{name: "too large", recordBytes: 9, in: `{"a":123}` + "\r\n" + `{"a":1234}` + "\r\n{}\n" + `{"a":12345}`,
			want: []string{`1 {"a":123}`, "2 ! …larger than the limit of 9 bytes", "3 {}", "4 ! …limit of 9 bytes"}},
	})
}

func TestJSONDocuments(t *testing.T) {
	tell(t, JSON, []story{
		{name: "empty", in: " \n"},
		{name: "empty array", in: "[ ]\n"},
		{name: "array", in: "[\r\n {\"a\":\r\n\"]}\\\"\"},\r\n\r\n {\"a\":[{}]}, 7, [1],\"x\",\r\n {\"a\":tru}, {}\r\n]",
			want: []string{`2 {"a":"]}\""}`, `5 {"a":[{}]}`, "5 ! …object…", "5 ! …not a list…", "5 ! …object…", "6 ! invalid JSON…", "6 {}"}},
		{name: "one object", in: "{\n \"a\": [\n{}\n]\n}\n", want: []string{`1 {"a":[{}]}`}},
		{name: "values in a row", in: "{}\n{\n\"a\":1}{\"a\":2}\n[{}][{}]", want: []string{"1 {}", `2 {"a":1}`, `3 {"a":2}`, "4 {}", "4 {}"}},
		{name: "objects and commas", in: "{\"a\":1},\n{\"a\":2}\n", want: []string{`1 {"a":1}`, `2 {"a":2}`}},
		{name: "lines", in: "{\"a\":1}\n{\"a\":\n{\"a\":3}\n", want: []string{`1 {"a":1}`, "2 ! invalid JSON…", `3 {"a":3}`}},
		{name: "lines, the first bad", in: "{\"a\":\"x\n{\"a\":2}\n", want: []string{"1 ! invalid JSON…", `2 {"a":2}`}},
		{name: "lines, the first cut at a colon", in: "{\"a\":\n{\"a\":2}\n{\"a\":3}", want: []string{"1 ! invalid JSON…", `2 {"a":2}`, `3 {"a":3}`}},
		{name: "cut off between records", in: "[{},\n{}", want: []string{"1 {}", "2 {}", "error: in:2: …truncated…"}},
		{name: "cut off in a record", in: "[{},\n{\"a\":\n", want: []string{"1 {}", "error: in:2: …truncated…"}},
		{name: "cut off in a number", in: "[{},\n12", want: []string{"1 {}", "error: in:2: …truncated…"}},
		{name: "no comma", in: "[{}\n{}]", want: []string{"1 {}", "error: in:2: …expected ',' or ']'…"}},
		{name: "too large", recordBytes: 9, in: "[{\"a\":123},\n{\"a\":\r\n\"]\\\"}\"},\n{}]",
			want: []string{`1 {"a":123}`, "2 ! …limit of 9 bytes", "4 {}"}},
	})
}

func TestJSONWithMoreNamesThanAreLearnt(t *testing.T) {
	var in strings.Builder
	var want []string
	for i := range 2 * maxLearntLeads {
		fmt.Fprintf(&in, `{"k%d":0,"a":%d,"%s":0,"b%d":0}`+"\n", i, i, strings.Repeat("x", i%(2*maxLearntLeadBytes)), i)
		want = append(want, fmt.Sprint(i+1, " ", i))
	}
	if got := describe(in.String(), JSONL, &Options{Projection: needing("a")}, Limits{}); !slices.Equal(got, want) {
		t.Fatalf("got %q", got)
	}
}

// standardJSON decodes as encoding/json does, keeping the spelling of numbers.
func standardJSON(t failer, s string) (v any) {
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
func compareJSONLines(t failer, data string) {
	for _, p := range []*record.Projection{needing(), needing("a", "b/a", "b/c"), needing("b", "b/a", "*")} {
		d, row := NewDecoder(&Options{Projection: p}), rowFor(p)
		for d.Reset(Chunk{Dialect: Dialect{Format: JSONL}, Data: []byte(data)}); d.Next(row); {
			raw := string(d.Raw())
			valid := json.Valid(d.Raw()) && utf8.ValidString(raw) && strings.TrimSpace(raw)[0] == '{'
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

func compareJSON(t failer, whole any, p *record.Projection, row []record.Value) {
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
			if n, _ := record.ParseNumber(string(spelled), '.'); record.Compare(got, n) != 0 {
				t.Fatalf("%q has another value than %s", f.Name(), spelled)
			}
		}
	}
}

func FuzzJSONDocument(f *testing.F) {
	f.Add("[{\"a\":\"]\\\"\"},\r\n {\"b\":[1,{}]}, 3]", uint8(4))
	f.Add("{\n}{\"a\":1} x \"y\"", uint8(1))
	f.Fuzz(func(t *testing.T, data string, chunkBytes uint8) {
		o := &Options{Projection: needing("*")}
		checkChunking(t, data, JSON, o, chunkBytes)
		var elements []json.RawMessage
		if json.Unmarshal([]byte(data), &elements) != nil || elements == nil {
			return
		}
		var got []json.RawMessage
		d := NewDecoder(o)
		for _, c := range chunksOf(t, NewSplitter(strings.NewReader(data), "in", JSON, o, Limits{ChunkBytes: int(chunkBytes) + 1})) {
			for d.Reset(c); d.Next(rowFor(o.Projection)); {
				got = append(got, d.Raw())
			}
		}
		if !slices.EqualFunc(got, elements, slices.Equal) {
			t.Fatalf("got %q, want %q", got, elements)
		}
	})
}
