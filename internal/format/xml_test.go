package format

import (
	"encoding/xml"
	"errors"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/riffle/riffle/internal/record"
)

const xmlProlog = "\xef\xbb\xbf<?xml version=\"1.0\"?>\r\n<!DOCTYPE r [<!ENTITY e \"<a>\"><!-- ' -->]>\r\n"

func TestXML(t *testing.T) {
	tell(t, XML, []story{
		{name: "empty"},
		{name: "empty root", in: "<r/>"},
		{name: "attributes", in: xmlProlog + "<r n='>'>\r\n <row Id=\"1\" T=\"&lt;a&gt;&#xA;/>\" />\r\n<!-- <row/>\r\n -->\r\n <row Id='007' T=''></row>\r\n</r>\r\n",
			want: []string{`4 {"Id":1,"T":"<a>\n/>"}`, `7 {"Id":"007","T":null}`}},
		{name: "children", in: `<r xmlns:x="u"><p xmlns="v" x:id="1"><tag>a</tag><n> 2 </n><tag><![CDATA[</p>]]></tag><cost unit="EUR">3</cost><e/></p><p>hi</p></r>`,
			want: []string{`1 {"id":1,"tag":["a","</p>"],"n":2,"cost":{"unit":"EUR","text":3},"e":null}`, `1 {"text":"hi"}`}},
		{name: "nil", in: `<r xmlns:xsi="u"><p><a xsi:nil="true"/><b xsi:nil="false">3</b>` +
			`<c xmlns:i="http://www.w3.org/2001/XMLSchema-instance" i:nil="true"/></p></r>`, want: []string{`1 {"a":null,"b":3,"c":null}`}},
		{name: "paths and types", fields: []string{"a/zip", "b"}, options: Options{Types: map[string]record.Kind{"a.zip": record.Text}},
			in: `<r><p><a zip="12"/></p></r>`, want: []string{`1 "12" _`}},
		{name: "bad records", in: "<r>\n<p><a></b></p>\n<p a=1/>\n<p>\xff</p>\n<p>&nbsp;&e;</p>\n<p/></r>",
			want: []string{"2 ! invalid XML…", "3 ! invalid XML…", "4 ! …input.encoding…", "5 ! …&e;…", "6 {}"}},
		{name: "too deep", in: "<r>" + strings.Repeat("<a>", 130) + strings.Repeat("</a>", 130) + "</r>", want: []string{"1 ! …limit of 128"}},
		{name: "too large", recordBytes: 12, in: "<r><p a='1'/>\n<p><!--\r\n</p>--><![CDATA[]]></p>\n<p/></r>",
			want: []string{`1 {"a":1}`, "2 ! …limit of 12 bytes", "4 {}"}},
		{name: "cut off between records", in: "<r>\n<p/>\n", want: []string{"2 {}", "error: in:3: …truncated…"}},
		{name: "cut off in a record", in: "<r>\n<p/>\n<p a='", want: []string{"2 {}", "error: in:3: …truncated…"}},
		{name: "cut off before the root", in: xmlProlog, want: []string{"error: in:3: …truncated…"}},
		{name: "no root", in: "<p a='1'/>\n<p a='2'/>", want: []string{"error: in:2: …follows the root…"}},
		{name: "not XML", in: "a,b\n", want: []string{"error: in:1: …text outside…"}},
	})
}

func TestXMLRecordOfManyElementsTakesModestMemory(t *testing.T) {
	const elements, maxBytesEach = 50_000, 400
	in := "<r><p>" + strings.Repeat("<a/>", elements) + "</p></r>"
	o := &Options{Projection: needing("a")}
	d := NewDecoder(o)
	d.Reset(chunksOf(t, NewSplitter(strings.NewReader(in), "in", XML, o, Limits{}))[0])
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	if !d.Next(rowFor(o.Projection)) || d.Err() != nil {
		t.Fatal(d.Err())
	}
	runtime.ReadMemStats(&after)
	if each := (after.TotalAlloc - before.TotalAlloc) / elements; each > maxBytesEach {
		t.Errorf("allocated %d bytes an element", each)
	}
}

// FuzzXML checks that a document which encoding/xml accepts has as many records as its root has children.
func FuzzXML(f *testing.F) {
	f.Add("<?x?><r><a b='>'>1<c/><!-- - --></a>\r\n<![CDATA[<]]><a/></r>", uint8(3))
	f.Add(xmlProlog+"<r><a><b>1</b><b/></a></r>", uint8(20))
	f.Fuzz(func(t *testing.T, data string, chunkBytes uint8) {
		o := &Options{Projection: needing("*")}
		checkChunking(t, data, XML, o, chunkBytes)
		children, depth := 0, 0
		data = "<root>" + data + "</root>"
		for tokens := xml.NewDecoder(strings.NewReader(data)); ; {
			token, err := tokens.Token()
			if errors.Is(err, io.EOF) {
				break
			}
			switch token.(type) {
			case xml.StartElement:
				depth++
				if depth == 2 {
					children++
				}
			case xml.EndElement:
				depth--
			}
			// encoding/xml lets declarations stand anywhere, and several roots.
			if _, declares := token.(xml.Directive); err != nil || declares || depth == 0 && tokens.InputOffset() < int64(len(data)) {
				return
			}
		}
		got := describe(data, XML, o, Limits{})
		if len(got) != children || slices.ContainsFunc(got, func(line string) bool { return strings.HasPrefix(line, "error") }) {
			t.Fatalf("got %q, want %d records", got, children)
		}
	})
}
