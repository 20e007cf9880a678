package starter_test

import (
	"strings"
	"testing"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/jobfile"
	"github.com/riffle/riffle/internal/starter"
)

func TestTextIsTriedAsOtherFormats(t *testing.T) {
	const prose = "format: text|words(lower(line))"
	for text, want := range map[string]string{
		"gate,paid\nN,2\nS,3\n":                                            "format: csv|by: [gate]|sum(paid)",
		"Tolls\n\ngate;paid\nN;2,5\nS;3\n":                                 "format: csv|sum(paid)",
		"gate\tpaid in all\nN\t2\n":                                        "format: tsv|by: [gate]",
		"gate|2024|2025\nN|2|3\n":                                          `format: csv|field("2024")`,
		"N\t2.5\nS\t3\nN\t4\n":                                             "format: tsv|columns: [column_1, column_2]|sum(column_2)",
		"gate\tlat\nN\t59.913\n":                                           `decimal: "."|sum(lat)`,
		"gate=N paid=2\ngate=S paid=3\n":                                   "format: logfmt|sum(paid)",
		"{\"gate\":\"N\"}\n{\"gate\":\"S\"}\n":                             "format: jsonl",
		"[\n {\"gate\": \"N\"}\n]\n":                                       "format: json\n|by: [gate]",
		`<all><toll gate="N"/></all>`:                                      "format: xml|by: [gate]",
		`<r><head/><all><t gate="N"/><t gate="S"/><t gate="N"/></all></r>`: "explode: {item: t}|by: {gate: item.gate}",
		`{"page":1,"a b":{"rows":[{"gate":"N"}]}}`:                         `explode: {item: 'field("a b")["rows"]'}`,
		`{"links":[{"to":1}],"data":[{"k x":"a"},{}]}`:                     `explode: {item: data}|by: {'k x': 'item["k x"]'}`,
		`{"sets":[{"rows":[{"paid":1},{"paid":2}]}]}`:                      "explode: {item: sets}|explode: {item: item.rows}|sum(item.paid)",
		"{\"n\":1,\"parts\":[{},{},{}]}\n{\"n\":2}\n":                      "steps:\n  - aggregate:",
		"one\ntwo\n": prose,
		"Well, then\nwe left\nand, at last, slept\nagain\n":        prose,
		"It rained, and we stayed inside.\nLater, sun.\n":          prose,
		"2026-03-01 10:00:00,120 up\n2026-03-01 10:00:01,7 down\n": prose,
		"10:00 up port=80\n10:01 down port=80\n":                   prose,
	} {
		sample, err := starter.Study(format.Chunk{Line: 1, Dialect: format.Dialect{Format: format.Text}, Data: []byte(text)}, starter.Assumed)
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		job := sample.Job()
		_, err = jobfile.Load("job.yaml", []byte(job), jobfile.Files{})
		for part := range strings.SplitSeq(want, "|") {
			if err != nil || !strings.Contains(job, part) {
				t.Errorf("%q gives\n%s\nand %v; want %q", text, job, err, part)
			}
		}
	}
}
