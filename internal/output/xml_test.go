package output

import (
	"encoding/xml"
	"errors"
	"io"
	"strings"
	"testing"
)

func TestXML(t *testing.T) {
	got, notes := render(t, Options{Format: XML, Root: "Posts", Row: "Post"},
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
	got, _ := render(t, Options{Format: XML})
	wantText(t, got, xml.Header+"<results>\n</results>\n")
}

func TestXMLRepeatsNoAttributeAndNotesLostCharacters(t *testing.T) {
	got, notes := render(t, Options{Format: XML, Root: "my rows"}, `{"a":1,"a_2":2,"a":"\u0000\uffff"}`)
	wantText(t, got, xml.Header+"<my_x0020_rows>\n  <row a=\"1\" a_2=\"2\" a_3=\"\ufffd\ufffd\"/>\n</my_x0020_rows>\n")
	wantText(t, notes, "2 characters that XML cannot hold became U+FFFD; the other formats keep all characters")
}

func TestXMLNames(t *testing.T) {
	for name, want := range map[string]string{
		"repo.user-id": "repo.user-id", "pos_x": "pos_x", "größe": "größe", "北京": "北京", "e\u0301": "e\u0301",
		"unit price": "unit_x0020_price", "2026": "_x0032_026", "a:b": "a_x003A_b", "xmlns": "_x0078_mlns",
		"€": "_x20AC_", "😀": "_x1F600_", "\u0301": "_x0301_", "a\u00a0": "a_x00A0_",
		"": "_x_", "_x_": "_x005F_x_", "_x0020_": "_x005F_x0020_",
	} {
		wantText(t, xmlNames{}.of(name), want)
	}
}

func FuzzXMLIsWellFormed(f *testing.F) {
	seedRows(f)
	f.Fuzz(func(t *testing.T, line string) {
		if _, err := scanRow(nil, line); err != nil {
			return
		}
		text, _ := render(t, Options{Format: XML, Root: line}, line)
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
