package output

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func seedRows(f *testing.F) {
	for _, row := range []string{
		`{}`, `{"a":1,"a":null,"a_2":true,"":false}`, `{"a b":-0.5e+3,"xmlns":"=1","1":"-007"}`,
		`{"s":"\"\\\/\b\f\n\r\t\u00e9\ud83d\ude00\ud83dx\udc00\ud800\u0041\uffff,<&>"}`,
		`{"l":[1,[2,[]],{"k":{}},null],"北京":{"\n":"é"}}`,
		``, `{`, `{"a"}`, `{"a":}`, `{"a":1,}`, `{"a":01}`, `{"a":1.}`, `{"a":-}`, `{"a":1e}`, `{"a":nul}`, `{"a":[1}}`,
		`{"a":"\x"}`, `{"a":"\u12"}`, `{"a":"\u+123"}`, `{"a":"\`, `{"a": 1}`, `{}{}`, "{\"a\":\"\xff\"}", "{\"a\":\"\t\"}",
	} {
		f.Add(row)
	}
}

// standardFields is scanRow's twin. It returns each name, then its value's text.
func standardFields(t *testing.T, line string) (texts []string, ok bool) {
	var compact bytes.Buffer
	if json.Compact(&compact, []byte(line)) != nil || compact.String() != line || line[0] != '{' || !utf8.ValidString(line) {
		return nil, false
	}
	decoder := json.NewDecoder(&compact)
	_, err := decoder.Token()
	must(t, err)
	for decoder.More() {
		name, err := decoder.Token()
		must(t, err)
		var raw json.RawMessage
		must(t, decoder.Decode(&raw))
		text := string(raw)
		if raw[0] == '"' {
			must(t, json.Unmarshal(raw, &text))
		}
		texts = append(texts, name.(string), text)
	}
	return texts, true
}

func FuzzScannerAgreesWithTheStandardLibrary(f *testing.F) {
	seedRows(f)
	f.Fuzz(func(t *testing.T, line string) {
		if strings.Count(line, "[")+strings.Count(line, "{") > maxDepth {
			t.Skip("the standard library allows deeper nesting")
		}
		want, ok := standardFields(t, line)
		fields, err := scanRow(nil, line)
		if ok != (err == nil) {
			t.Fatalf("the standard library accepts it: %v; we say %v", ok, err)
		}
		if !ok {
			return
		}
		var got []string
		for _, field := range fields {
			got = append(got, field.name.text(new([]byte)), field.value.text(new([]byte)))
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func FuzzTheUsualRowIsReadAsAnyOther(f *testing.F) {
	seedRows(f)
	f.Add(`{"a":"x\n","b":[1]}`)
	f.Add(`{"a":1,"b":2}}`)
	f.Fuzz(func(t *testing.T, line string) {
		for _, names := range [][]string{nil, {"a"}, {"a", "b"}} {
			c := newColumns(names)
			if !c.placeInOrder(line) {
				continue
			}
			got := slices.Clone(c.cells)
			var err error
			c.fields, err = scanRow(nil, line)
			must(t, err)
			if want := c.placeByName(); !slices.Equal(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
		}
	})
}
