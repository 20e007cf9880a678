package text

import (
	"regexp"
	"testing"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/format/formattest"
	"github.com/riffle/riffle/internal/record"
)

var harness = formattest.For(Format())

func TestText(t *testing.T) {
	pattern := regexp.MustCompile(`^(?P<level>[A-Z]+)(?: (?P<ms>\d+)ms| took (?P<ms>\d+))?`)
	harness.Tell(t, format.Text, []formattest.Story{
		{Name: "lines", Fields: []string{"line"}, In: "12\r\n\r\n true\r\xff\nlast",
			Want: []string{`1 "12"`, `2 ""`, `3 " true"`, "4 ! …input.encoding…", `5 "last"`}},
		{Name: "typed", Options: format.Options{Types: map[string]record.Kind{"line": record.Number}}, In: "012\n\n", Want: []string{`1 {"line":12}`, `2 {"line":null}`}},
		{Name: "another field", Fields: []string{"status"}, In: "x", Want: []string{`mismatch: in: no field "status"…"line"…input.format…input.pattern…`}},
		{Name: "pattern", Options: format.Options{Pattern: pattern}, In: "INFO 12ms\n\nWARN took 3\nERROR\nnoise\n",
			Want: []string{`1 {"level":"INFO","ms":12}`, `3 {"level":"WARN","ms":3}`, `4 {"level":"ERROR","ms":null}`, "5 ! …input.pattern"}},
		{Name: "no such group", Options: format.Options{Pattern: pattern}, Fields: []string{"levels"}, Want: []string{`mismatch: …did you mean "level"?…`}},
	})
}
