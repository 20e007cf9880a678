package run_test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/jobfile"
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/run"
	"github.com/riffle/riffle/internal/wire"
)

// peopleFile has the rows of the bucket that people returns.
const peopleFile = `{"id":7,"name":"Ada","vip":true,"at":{"x":1}}
{"id":"eu.42","name":"Bo","at":{"x":2}}
{"id":"a b","name":"Cy"}
{"id":1.5,"name":"Di"}
`

func bucketOf(keysAndValues ...string) *ops.Bucket {
	var b ops.BucketBuilder
	for i := 0; i < len(keysAndValues); i += 2 {
		b.Put(keysAndValues[i], []byte(keysAndValues[i+1]))
	}
	return b.Snapshot()
}

func people() *ops.Bucket {
	return bucketOf("7", `{"name":"Ada","vip":true,"at":{"x":1}}`, "eu.42", `{"name":"Bo","at":{"x":2}}`, "a=20b", `{"name":"Cy"}`, "1=2E5", `{"name":"Di"}`)
}

// lookUp returns all that a job gives: rejects, rows and the summary. With no bucket it uses the file.
func lookUp(t *testing.T, steps, records string, bucket *ops.Bucket) string {
	t.Helper()
	files := jobfile.Files{ReplaceBuckets: bucket == nil, Open: func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(peopleFile)), nil }}
	graph, err := jobfile.Load("job.yaml", []byte("steps: ["+steps+"]"), files)
	if err != nil {
		return err.Error()
	}
	var got strings.Builder
	batch := run.Batch{Graph: graph, Lanes: 2, Partitions: 2, MemoryBytes: 64 << 20, Buckets: ops.BucketViews{"people": bucket},
		Next: func([]byte) (_ string, c format.Chunk, _ error) {
			if records == "" {
				return "", c, io.EOF
			}
			c, records = format.Chunk{Source: "in", Line: 1, Dialect: format.Dialect{Format: format.JSONL}, Data: []byte(records)}, ""
			return "", c, nil
		},
		Result: func(r *wire.Result) error {
			got.Write(r.Data)
			return nil
		}}
	if err := batch.Run(t.Context()); err != nil {
		return err.Error()
	}
	return got.String()
}

const (
	inBucket = "{lookup: {kv: people, value: k}}"
	inBoth   = "{lookup: {kv: people, file: people.jsonl, key: id, value: k}}"
)

func TestABucketGivesTheRowsOfAFileWithTheSameValues(t *testing.T) {
	// So many records run in bulk too.
	records := strings.Repeat(`{"k":7,"j":"eu.42","ts":1800000000}
{"k":7.0,"j":7,"name":"own","ts":1800000000}
{"k":"eu.42","name":null,"lookup_name":1,"at":2,"ts":1800000000}
{"k":"a b","at":{"y":3},"ts":1800000000}
{"k":1.50,"ts":1800000000}
{"k":"nobody","name":"own","ts":1800000000}
{"k":"","ts":1800000000}
{"ts":1800000000}
`, 20)
	for _, steps := range []string{
		"L",
		"L, {select: [k, name, lookup_name, lookup_lookup_name, at.x, at.y, vip]}",
		"{set: {name: 1}}, L, {set: {at: 2, z: lookup_name}}",
		"{select: [k, at]}, L",
		"{select: [k, at]}, L, {set: {k: lookup_at.x, name: upper(name)}}, {drop: [vip]}",
		"{drop: [name]}, L, {filter: name != null}",
		"L, {drop: [at.x, name]}",
		"L, {lookup: {file: people.jsonl, key: id, value: j}}",
		"{lookup: {file: people.jsonl, key: id, value: j}}, L, {select: [name, lookup_name, lookup_at.x]}",
		"L, L",
		"L, {aggregate: {by: [name, vip], values: {n: count()}}}",
		"L, {sort: name}",
		"{aggregate: {by: k, values: {name: count()}}}, L",
		"{aggregate: {by: k, values: {n: count()}}}, L, {top: {n: 2, order: name desc}}",
		"{top: {n: 50, order: ts desc}}, L",
		"{partition: {by: 'k == 7'}}, {aggregate: {by: k, values: {name: count()}}}, L, {set: {x: at.x}}",
	} {
		want := lookUp(t, strings.ReplaceAll(steps, "L", inBoth), records, nil)
		if !strings.Contains(want, `"rejected":0`) {
			t.Fatalf("%s gives, with the file:\n%s", steps, want)
		}
		for _, lookup := range []string{inBoth, inBucket} {
			steps := strings.ReplaceAll(steps, "L", lookup)
			if got := lookUp(t, steps, records, people()); got != want {
				t.Errorf("%s gives\n%.700s\nand with the file\n%.700s", steps, got, want)
			}
		}
	}
}

func TestALookupInABucket(t *testing.T) {
	var wide []string
	for i := range 1001 {
		wide = append(wide, fmt.Sprint(i), fmt.Sprintf(`{"f%d":1}`, i))
	}
	for _, c := range []struct {
		name, steps, record string
		bucket              *ops.Bucket
		want                string
	}{
		{"an empty bucket has no fields", inBucket, `{"k":1}`, bucketOf(), `{"k":1}`},
		{"but for those of the file", inBoth, `{"k":1}`, bucketOf(), `{"k":1,"name":null,"vip":null,"at":null}`},
		{"which come first, with no key", inBoth, `{"k":1}`, bucketOf("1", `{"new":2,"id":1,"name":"A"}`), `{"k":1,"name":"A","vip":null,"at":null,"new":2}`},
		{"a field that has gone", inBucket, `{"k":2}`, bucketOf("1", `{"old":1}`, "1", `{"new":1}`), `{"k":2,"new":null}`},
		{"an empty object", inBucket, `{"k":2}`, bucketOf("1", `{"a":1}`, "2", `{}`), `{"k":2,"a":null}`},
		{"too many fields for nulls", inBucket, `{"k":5}`, bucketOf(wide...), `{"k":5,"f5":1}`},
		{"the key as it is comes first", inBucket, `{"k":"a.b"}`, bucketOf("a.b", `{"n":1}`, "a=2Eb", `{"n":2}`), `{"k":"a.b","n":1}`},
		{"each byte is escaped", inBucket, `{"k":"é*>"}`, bucketOf("=C3=A9=2A=3E", `{"n":1}`), `{"k":"é*>","n":1}`},
		{"a wildcard is text", inBucket, `{"k":"*"}`, bucketOf("a", `{"n":1}`), `{"k":"*","n":null}`},
		{"a number as it is spelled", inBucket, `{"k":1.10}`, bucketOf("1.1", `{"n":1}`, "1.10", `{"n":2}`), `{"k":1.10,"n":2}`},
		{"a list is a key's parts", "{lookup: {kv: people, value: '[a, b]'}}", `{"a":"x y","b":2.0}`, bucketOf("x=20y.2", `{"n":1}`), `{"a":"x y","b":2.0,"n":1}`},
		{"a name that is no path", inBucket + ", {select: [{p: unit-price}]}", `{"k":1}`, bucketOf("1", `{"unit-price":3}`), `{"p":3}`},

		{"no match", inBucket, `{"k":"x"}`, people(), `lookup of k matched nothing: a key in the records is \"x\", and a key in the bucket people is \"1=2E5\"`},
		{"no keys", inBucket, `{"k":"x"}`, bucketOf(), `and there is no key in the bucket people`},
		{"a list", inBucket, `{"k":"a b"}`, bucketOf("a=20b", `[1]`), `the value of the key \"a=20b\" in the bucket people is no JSON object: it is a list`},
		{"no value", inBucket, `{"k":1}`, bucketOf("1", ""), `is no JSON object: it is empty`},
		{"bytes", inBucket, `{"k":1}`, bucketOf("1", "\xff"), `is no JSON object: it is not valid UTF-8`},
		{"half an object", inBucket, `{"k":1}`, bucketOf("1", `{"a":`), `"rejected":1`},
		{"no server", inBucket, `{"k":1}`, nil, "the job looks up keys in the bucket people, and there is no server"},

		{"no table", "{lookup: {value: k}}", "", nil, `job.yaml:1:18: lookup needs "file" or "kv"`},
		{"no key", "{lookup: {kv: b, file: people.jsonl, value: k}}", "", people(), `job.yaml:1:18: lookup needs "key"`},
		{"no file", "{lookup: {kv: b, key: id, value: k}}", "", nil, "job.yaml:1:31: `key` names a field of a `file`"},
		{"no name", "{lookup: {kv: a.>, value: k}}", "", nil, `job.yaml:1:23: a bucket's name is ASCII letters`},
		{"a wrong file is a mistake in a job to deploy too", "{lookup: {kv: b, file: people.jsonl, key: idd, value: k}}", "", people(), `did you mean "id"`},
	} {
		if got := lookUp(t, c.steps, c.record, c.bucket); !strings.Contains(got, c.want) {
			t.Errorf("%s: got\n%s\nwant\n%s", c.name, got, c.want)
		}
	}
}

func TestAMisspelledKeyOfALookupIsOneMistake(t *testing.T) {
	const want = `job.yaml:1:19: unknown key "fil" in lookup; did you mean "file"?`
	if got := lookUp(t, "{lookup: {fil: people.jsonl, key: id, value: k}}", "", nil); got != want {
		t.Errorf("got %s", got)
	}
}

func TestAJobToDeployKeepsOnlyTheColumnsOfItsFile(t *testing.T) {
	fingerprint := func(table string) string {
		files := jobfile.Files{Open: func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(table)), nil }}
		graph, err := jobfile.Load("job.yaml", []byte("steps: "+inBoth), files)
		if err != nil {
			t.Fatal(err)
		}
		return graph.Fingerprint
	}
	if was := fingerprint(peopleFile); fingerprint(peopleFile+`{"id":8}`) != was || fingerprint(peopleFile+`{"id":8,"new":1}`) == was {
		t.Error("a new row must leave the job as it is, and a new column must change it")
	}
}
