package format

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/riffle/riffle/internal/record"
)

func TestText(t *testing.T) {
	pattern := regexp.MustCompile(`^(?P<level>[A-Z]+)(?: (?P<ms>\d+)ms| took (?P<ms>\d+))?`)
	tell(t, Text, []story{
		{name: "lines", fields: []string{"line"}, in: "12\r\n\r\n true\r\xff\nlast",
			want: []string{`1 "12"`, `2 ""`, `3 " true"`, "4 ! …input.encoding…", `5 "last"`}},
		{name: "typed", options: Options{Types: map[string]record.Kind{"line": record.Number}}, in: "012\n\n", want: []string{`1 {"line":12}`, `2 {"line":null}`}},
		{name: "another field", fields: []string{"status"}, in: "x", want: []string{`mismatch: in: no field "status"…"line"…input.format…input.pattern…`}},
		{name: "pattern", options: Options{Pattern: pattern}, in: "INFO 12ms\n\nWARN took 3\nERROR\nnoise\n",
			want: []string{`1 {"level":"INFO","ms":12}`, `3 {"level":"WARN","ms":3}`, `4 {"level":"ERROR","ms":null}`, "5 ! …input.pattern"}},
		{name: "no such group", options: Options{Pattern: pattern}, fields: []string{"levels"}, want: []string{`mismatch: …did you mean "level"?…`}},
	})
}

const logStart = `10.0.0.1 - - [17/May/2015:10:05:03 +0000] `

func TestAccessLog(t *testing.T) {
	tell(t, AccessLog, []story{
		{name: "combined", in: `::1 - Ann Lee [17/May/2015:10:05:03 +0000] "GET /a b HTTP/1.1" 200 512 "http://x/\xe4" "say \"hi\" \\" "extra" 0.1`,
			want: []string{`1 {"host":"::1","user":"Ann Lee","time":"17/May/2015:10:05:03 +0000","method":"GET","path":"/a b","protocol":"HTTP/1.1",` +
				`"status":200,"bytes":512,"referer":"http://x/\\xe4","agent":"say \"hi\" \\"}`}},
		{name: "common, and odd requests", fields: []string{"user", "method", "path", "protocol", "bytes", "agent"},
			in:   logStart + `"GET /" 304 -` + "\n" + logStart + `"-" 408 0 "-" "-"` + "\n" + logStart + `"\x16\x03 x" 400 7`,
			want: []string{`1 null "GET" "/" null null null`, "2 null null null null 0 null", `3 null null "\\x16\\x03 x" null 7 null`}},
		{name: "bad lines", fields: []string{"status"},
			in:   logStart + `"GET / HTTP/1.1" 200 5 "-" "Mozil` + "\n" + logStart + `"GET / HTTP/1.1" ok 5` + "\n" + logStart + "\nhello\n",
			want: []string{"1 ! …closes its agent", "2 ! …a status…", `3 ! …"request"…`, "4 ! …a host…"}},
		{name: "a virtual host in front", in: "example.com:80 " + logStart + `"GET / HTTP/1.1" 200 5`, want: []string{"1 ! …input.pattern…"}},
		{name: "no such field", fields: []string{"referrer"}, want: []string{`mismatch: …did you mean "referer"?…`}},
	})
}

func TestLogfmt(t *testing.T) {
	tell(t, Logfmt, []story{
		{name: "pairs", in: `level=info msg="a \"b\"\n\u00e9\q" ms=12 url=/x?a=b none= dry ms=13`,
			want: []string{`1 {"level":"info","msg":"a \"b\"\né\\q","ms":13,"url":"/x?a=b","none":null,"dry":true}`}},
		{name: "projected", fields: []string{"a", "b.c"}, options: Options{Types: map[string]record.Kind{"a": record.Text}},
			in: "a=1 b.c=2\n\nz=3\n", want: []string{`1 "1" 2`, "3 _ _"}},
		{name: "bad lines", in: "a=\"x\njust words\n=1\na=\"\\xff\"\na=1",
			want: []string{"1 ! …closing quote", "2 ! …no key=value", "3 ! …expected a key…", "4 ! …encoding", `5 {"a":1}`}},
	})
}

func FuzzAccessLog(f *testing.F) {
	f.Add(logStart+`"GET /a HTTP/1.1" 200 5 "-" "a \"b\""`+"\r\n"+logStart+`"-" 400 -`, `a "b" \`, uint8(30))
	f.Fuzz(func(t *testing.T, data, agent string, chunkBytes uint8) {
		checkChunking(t, data, AccessLog, &Options{Projection: needing("*")}, chunkBytes)
		if agent == "" || agent == "-" || !utf8.ValidString(agent) || strings.ContainsAny(agent, "\r\n") {
			return
		}
		line := logStart + `"GET / HTTP/1.1" 200 5 "-" "` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(agent) + `"`
		got := describe(line, AccessLog, &Options{Projection: needing("agent")}, Limits{})
		if want := []string{"1 " + record.TextOf(agent).String()}; !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func FuzzLogfmt(f *testing.F) {
	f.Add("a=1 b=\"x\\\"\" c\rd= a=2", "tab\t\"é\x00", uint8(3))
	f.Fuzz(func(t *testing.T, data, value string, chunkBytes uint8) {
		checkChunking(t, data, Logfmt, &Options{Projection: needing("*")}, chunkBytes)
		if !utf8.ValidString(value) {
			return
		}
		got := describe("k="+strconv.Quote(value)+" z=1", Logfmt, &Options{Projection: needing("k", "z")}, Limits{})
		if want := []string{"1 " + record.Cell(value, '.').String() + " 1"}; !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
