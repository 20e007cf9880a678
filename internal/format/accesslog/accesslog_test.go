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
		{Name: "a number before the referer", Fields: []string{"agent"}, In: logStart + `"GET /" 200 5 0.1 "-" "curl"` + "\n" + logStart + `"GET /" 200 5 0.1`,
			Want: []string{`1 ! …"referer"…input.pattern…`, "2 null"}},
		{Name: "no such field", Fields: []string{"referrer"}, Want: []string{`mismatch: …did you mean "referer"?…`}},
	})
}

func TestNamesBeforeTheTime(t *testing.T) {
	const extra = "! …other names…input.pattern…"
	var stories []formattest.Story
	for names, want := range map[string]string{
		"shop.example:443 10.0.0.1 - -":            `"shop.example" 443 "10.0.0.1" null`,
		"127.0.1.1:80 ::1 - Ann Lee":               `"127.0.1.1" 80 "::1" "Ann Lee"`,
		"shop.example:80 gate.example ann bo":      `"shop.example" 80 "gate.example" "bo"`,
		"10.0.0.1:5120 - Ann Lee":                  `_ _ "10.0.0.1:5120" "Ann Lee"`,
		"[::1]:5120 - -":                           `_ _ "[::1]:5120" null`,
		"gate.example ann bo":                      `_ _ "gate.example" "bo"`,
		"unix: - -":                                `_ _ "unix:" null`,
		"shop.example 10.0.0.1 - -":                extra,
		"shop.example 10.0.0.1 - ann":              extra,
		"shop.example:80 10.0.0.1 -":               extra,
		"shop.example:80 10.0.0.1 10.0.0.2 - -":    extra,
		"2001:db8::1 10.0.0.1 - -":                 extra,
		"10.0.0.1, 10.0.0.2 - -":                   extra,
		"10.0.0.1,10.0.0.2 - -":                    extra,
		"10.0.0.1, 10.0.0.2, 10.0.0.3 - ann":       extra,
		"- - 10.0.0.1 - ann":                       extra,
		"10.0.0.1 - - shop.example":                extra,
		"access.log:10.0.0.1 - -":                  extra,
		"May 17 10:05:03 web nginx: 10.0.0.1 - -":  extra,
		"2015-05-17T10:05:03Z stdout 10.0.0.1 - -": extra,
		"10.0.0.1 -":                               "! …lacks a host, an identity…",
	} {
		stories = append(stories, formattest.Story{Name: names, Fields: []string{"site", "port", "host", "user"},
			In: names + ` [17/May/2015:10:05:03 +0000] "GET / HTTP/1.1" 200 5`, Want: []string{"1 " + want}})
	}
	harness.Tell(t, format.AccessLog, stories)
}

func FuzzAccessLog(f *testing.F) {
	f.Add(logStart+`"GET /a HTTP/1.1" 200 5 "-" "a \"b\""`+"\r\na:80 "+logStart+`"-" 400 -`, `a "b" \`, uint8(30))
	f.Fuzz(func(t *testing.T, data, agent string, chunkBytes uint8) {
		harness.CheckChunking(t, data, format.AccessLog, &format.Options{Projection: formattest.Needing("*")}, chunkBytes)
		if agent == "" || agent == "-" || !utf8.ValidString(agent) || strings.ContainsAny(agent, "\r\n\x00") {
			return
		}
		line := logStart + `"GET / HTTP/1.1" 200 5 "-" "` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(agent) + `"`
		got := harness.Describe(line, format.AccessLog, &format.Options{Projection: formattest.Needing("agent")}, format.Limits{})
		if want := []string{"1 " + record.TextOf(agent).String()}; !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
