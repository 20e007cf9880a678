package accesslog

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/format/formattest"
	"github.com/riffle/riffle/internal/record"
)

var harness = formattest.For(Format())

const logStart = `10.0.0.1 - - [17/May/2015:10:05:03 +0000] `

func TestAccessLog(t *testing.T) {
	harness.Tell(t, format.AccessLog, []formattest.Story{
		{Name: "combined", In: `::1 - Ann Lee [17/May/2015:10:05:03 +0000] "GET /a b HTTP/1.1" 200 512 "http://x/\xe4" "say \"hi\" \\" "extra" 0.1`,
			Want: []string{`1 {"host":"::1","user":"Ann Lee","time":"17/May/2015:10:05:03 +0000","method":"GET","path":"/a b","protocol":"HTTP/1.1",` +
				`"status":200,"bytes":512,"referer":"http://x/\\xe4","agent":"say \"hi\" \\"}`}},
		{Name: "common, and odd requests", Fields: []string{"user", "method", "path", "protocol", "bytes", "agent"},
			In:   logStart + `"GET /" 304 -` + "\n" + logStart + `"-" 408 0 "-" "-"` + "\n" + logStart + `"\x16\x03 x" 400 7`,
			Want: []string{`1 null "GET" "/" null null null`, "2 null null null null 0 null", `3 null null "\\x16\\x03 x" null 7 null`}},
		{Name: "bad lines", Fields: []string{"status"},
			In:   logStart + `"GET / HTTP/1.1" 200 5 "-" "Mozil` + "\n" + logStart + `"GET / HTTP/1.1" ok 5` + "\n" + logStart + "\nhello\n",
			Want: []string{"1 ! …closes its agent", "2 ! …a status…", `3 ! …"request"…`, "4 ! …a host…"}},
		{Name: "a virtual host in front", In: "example.com:80 " + logStart + `"GET / HTTP/1.1" 200 5`, Want: []string{"1 ! …input.pattern…"}},
		{Name: "no such field", Fields: []string{"referrer"}, Want: []string{`mismatch: …did you mean "referer"?…`}},
	})
}

func FuzzAccessLog(f *testing.F) {
	f.Add(logStart+`"GET /a HTTP/1.1" 200 5 "-" "a \"b\""`+"\r\n"+logStart+`"-" 400 -`, `a "b" \`, uint8(30))
	f.Fuzz(func(t *testing.T, data, agent string, chunkBytes uint8) {
		harness.CheckChunking(t, data, format.AccessLog, &format.Options{Projection: formattest.Needing("*")}, chunkBytes)
		if agent == "" || agent == "-" || !utf8.ValidString(agent) || strings.ContainsAny(agent, "\r\n") {
			return
		}
		line := logStart + `"GET / HTTP/1.1" 200 5 "-" "` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(agent) + `"`
		got := harness.Describe(line, format.AccessLog, &format.Options{Projection: formattest.Needing("agent")}, format.Limits{})
		if want := []string{"1 " + record.TextOf(agent).String()}; !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
