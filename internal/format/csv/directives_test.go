package csv

import (
	"strings"
	"testing"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/format/formattest"
)

func TestMarkedHeaders(t *testing.T) {
	const restarted = "#Software: Ferry 2\r\n#Fields: ip code ms\r\n::1 200 7\r\n#Date: \"2026\r\n#Fields: code ip\r\n404 ::1\r\n#End"
	wantRestarted := []string{"3 200 7", "6 404 _", `note: in: no column "ms", so it is null`}
	a, comment := []string{"a"}, format.Options{Comment: "#"}
	harness.Tell(t, format.CSV, []formattest.Story{
		{Name: "W3C", Fields: []string{"code", "ms"}, In: restarted, Want: wantRestarted},
		{Name: "W3C with a comment", Options: comment, Fields: []string{"code", "ms"}, In: restarted, Want: wantRestarted},
		{Name: "W3C with columns", Options: format.Options{Columns: []string{"a", "b"}}, In: "#Fields: x y\n1 2\n", Want: []string{`2 {"a":1,"b":2}`}},
		{Name: "spaces in the list, tabs in the rows", In: "#Version: 1\n#Fields: a b\nx y z\t2\n", Want: []string{`3 {"a":"x y z","b":2}`}},
		{Name: "commas in the list, tabs in the rows", In: "# Fields: query id, score\nx\t2\n", Want: []string{`2 {"query id":"x","score":2}`}},
		{Name: "Zeek", In: "#separator \\x09\n#fields\ta\tb\n#types\tcount\tstring\n1\tx#y\n#close\t2026\n", Want: []string{`4 {"a":1,"b":"x#y"}`}},
		{Name: "no rows", Fields: a, In: "#Fields: a b\n"},
		{Name: "a slip", Fields: []string{"cod"}, In: restarted, Want: []string{`mismatch: …did you mean "code"?…`}},
		{Name: "a comment on the fields", Options: comment, In: "# Fields: who, how many\na,b\n1,2\n", Want: []string{`3 {"a":1,"b":2}`}},
		{Name: "a mark before the first name", Fields: a, In: "# a,b\n1,2\n", Want: []string{"2 1"}},
		{Name: "a header in a comment", Options: comment, Fields: a, In: "# by me\n#a\tb\n1\t2\n", Want: []string{"3 1"}},
		{Name: "a header in a comment, no field named", Options: comment, In: "# a,b\n5,2\n", Want: []string{`2 {"a":5,"b":2}`}},
		{Name: "a mark that is no cell", Options: format.Options{Separator: ' '}, Fields: a, In: "# a b\n1 2\n", Want: []string{"2 1"}},
		{Name: "a mark that is a name", In: "#,# of cars\n1,2\n", Want: []string{`2 {"#":1,"# of cars":2}`}},
	})
}

func TestDirectivesEndNoChunk(t *testing.T) {
	log := strings.Repeat("#Date: today\n#Fields: a b\n1 2\n", 100)
	s := harness.NewSplitter(strings.NewReader(log), "in", format.CSV, &format.Options{Projection: formattest.Needing("a")}, format.Limits{})
	defer s.Close()
	if c, err := s.Next(nil); err != nil || strings.Count(string(c.Data), "1 2") != 100 {
		t.Errorf("the first chunk is %q, %v", c.Data, err)
	}
}
