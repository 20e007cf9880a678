package xml

import (
	"encoding/xml"
	"errors"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/format/formattest"
	"github.com/riffle/riffle/internal/record"
)

var harness = formattest.For(Format())

const xmlProlog = "\xef\xbb\xbf<?xml version=\"1.0\"?>\r\n<!DOCTYPE r [<!ENTITY e \"<a>\"><!-- ' -->]>\r\n"

func TestXML(t *testing.T) {
	harness.Tell(t, format.XML, []formattest.Story{
		{Name: "empty"},
		{Name: "empty root", In: "<r/>"},
		{Name: "attributes", In: xmlProlog + "<r n='>'>\r\n <row Id=\"1\" T=\"&lt;a&gt;&#xA;/>\" />\r\n<!-- <row/>\r\n -->\r\n <row Id='007' T=''></row>\r\n</r>\r\n",
			Want: []string{`4 {"Id":1,"T":"<a>\n/>"}`, `7 {"Id":"007","T":null}`}},
		{Name: "children", In: `<r xmlns:x="u"><p xmlns="v" x:id="1"><tag>a</tag><n> 2 </n><tag><![CDATA[</p>]]></tag><cost unit="EUR">3</cost><e/></p><p>hi</p></r>`,
			Want: []string{`1 {"id":1,"tag":["a","</p>"],"n":2,"cost":{"unit":"EUR","text":3},"e":null}`, `1 {"text":"hi"}`}},
		{Name: "nil", In: `<r xmlns:xsi="u"><p><a xsi:nil="true"/><b xsi:nil="false">3</b>` +
			`<c xmlns:i="http://www.w3.org/2001/XMLSchema-instance" i:nil="true"/></p></r>`, Want: []string{`1 {"a":null,"b":3,"c":null}`}},
		{Name: "paths and types", Fields: []string{"a/zip", "b"}, Options: format.Options{Types: map[string]record.Kind{"a.zip": record.Text}},
			In: `<r><p><a zip="12"/></p></r>`, Want: []string{`1 "12" _`}},
		{Name: "bad records", In: "<r>\n<p><a></b></p>\n<p a=1/>\n<p>\xff</p>\n<p>&nbsp;&e;</p>\n<p/></r>",
			Want: []string{"2 ! invalid XML…", "3 ! invalid XML…", "4 ! …input.encoding…", "5 ! …&e;…", "6 {}"}},
		{Name: "too deep", In: "<r>" + strings.Repeat("<a>", 130) + strings.Repeat("</a>", 130) + "</r>", Want: []string{"1 ! …limit of 128"}},
		{Name: "too large", RecordBytes: 12, In: "<r><p a='1'/>\n<p><!--\r\n</p>--><![CDATA[]]></p>\n<p/></r>",
			Want: []string{`1 {"a":1}`, "2 ! …limit of 12 bytes", "4 {}"}},
		{Name: "cut off between records", In: "<r>\n<p/>\n", Want: []string{"2 {}", "error: in:3: …truncated…"}},
		{Name: "cut off in a record", In: "<r>\n<p/>\n<p a='", Want: []string{"2 {}", "error: in:3: …truncated…"}},
		{Name: "cut off before the root", In: xmlProlog, Want: []string{"error: in:3: …truncated…"}},
		{Name: "no root", In: "<p a='1'/>\n<p a='2'/>", Want: []string{"error: in:2: …follows the root…"}},
		{Name: "not XML", In: "a,b\n", Want: []string{"error: in:1: …text outside…"}},
	})
}

func TestXMLRecordOfManyElementsTakesModestMemory(t *testing.T) {
	const elements, maxBytesEach = 50_000, 400
	in := "<r><p>" + strings.Repeat("<a/>", elements) + "</p></r>"
	o := &format.Options{Projection: formattest.Needing("a")}
	d := harness.NewDecoder(o)
	d.Reset(formattest.ChunksOf(t, harness.NewSplitter(strings.NewReader(in), "in", format.XML, o, format.Limits{}))[0])
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	if !d.Next(formattest.RowFor(o.Projection)) || d.Err() != nil {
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
		o := &format.Options{Projection: formattest.Needing("*")}
		harness.CheckChunking(t, data, format.XML, o, chunkBytes)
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
		got := harness.Describe(data, format.XML, o, format.Limits{})
		if len(got) != children || slices.ContainsFunc(got, func(line string) bool { return strings.HasPrefix(line, "error") }) {
			t.Fatalf("got %q, want %d records", got, children)
		}
	})
}
