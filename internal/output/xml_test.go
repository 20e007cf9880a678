package output

import (
	"encoding/xml"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/format/formattest"
	"github.com/riffle/riffle/internal/format/json"
)

func TestXML(t *testing.T) {
	got, notes := render(t, Options{Format: named("xml"), WriteOptions: format.WriteOptions{Root: "Posts", Row: "Post"}},
		`{"id":1,"comments":[{"id":7,"by":{"name":"a"}},{"id":8}],"title":"<\"a\" & b>\n","gone":null,"tags":["x",null,2]}`,
		`{"id":2,"comments":[],"open":true}`,
		`{"grid":[[1],[]]}`,
	)
	wantText(t, got+notes, xml.Header+`<Posts>
  <Post id="1" title="&lt;&quot;a&quot; &amp; b&gt;&#10;">
    <comments id="7">
      <by name="a"/>
    </comments>
    <comments id="8"/>
    <tags>x</tags>
    <tags>2</tags>
  </Post>
  <Post id="2" open="true"/>
  <Post>
    <grid>
      <grid>1</grid>
    </grid>
    <grid/>
  </Post>
</Posts>
`)
}

func TestXMLOfNoRows(t *testing.T) {
	got, _ := render(t, Options{Format: named("xml")})
	wantText(t, got, xml.Header+"<results>\n</results>\n")
}

func TestXMLRepeatsNoAttribute(t *testing.T) {
	got, _ := render(t, Options{Format: named("xml"), WriteOptions: format.WriteOptions{Root: "my rows"}}, `{"a":1,"a_2":2,"a":3}`)
	wantText(t, got, xml.Header+"<my_x0020_rows>\n  <row a=\"1\" a_2=\"2\" a_3=\"3\"/>\n</my_x0020_rows>\n")
}

func TestXMLRefusesACharacterThatItCannotHold(t *testing.T) {
	for row, want := range map[string]string{`{"a":"\u0000"}`: "U+0000", `{"a":["\u001b[0m"]}`: "U+001B", `{"a":"\uffff"}`: "U+FFFF"} {
		wantError(t, To(io.Discard, Options{Format: named("xml")}).WriteJSON("all", []byte(row)), want)
	}
}

func FuzzXMLIsWellFormed(f *testing.F) {
	formattest.SeedRows(f)
	f.Fuzz(func(t *testing.T, line string) {
		if _, ok := json.NewRowReader().Read(line); !ok || strings.Contains(line, "\n") {
			return
		}
		if err := To(io.Discard, Options{Format: named("xml")}).WriteJSON("all", []byte(line)); err != nil {
			wantError(t, err, "which XML cannot")
			return
		}
		text, _ := render(t, Options{Format: named("xml"), WriteOptions: format.WriteOptions{Root: line}}, line)
		for decoder := xml.NewDecoder(strings.NewReader(text)); ; {
			token, err := decoder.Token()
			if errors.Is(err, io.EOF) {
				return
			}
			must(t, err)
			element, _ := token.(xml.StartElement)
			seen := map[xml.Name]bool{{Local: "xmlns"}: true}
			for _, attribute := range element.Attr {
				if seen[attribute.Name] || attribute.Name.Space != "" {
					t.Fatalf("the attribute %v in %s", attribute.Name, text)
				}
				seen[attribute.Name] = true
			}
		}
	})
}
