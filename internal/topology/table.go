package topology

import (
	"go.yaml.in/yaml/v4"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/wire"
)

// table adds the step that makes a table of an input with a key. It takes the step that reads that, and returns the last.
func (l *loader) table(read int, keys map[string]*yaml.Node) int {
	key, deleted := keys["key"], keys["deleted"]
	if bucket := keys["kv"]; bucket != nil {
		l.readsBucket(keys)
		key = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: plan.KeyField, Line: bucket.Line, Column: bucket.Column}
	}
	if key == nil {
		if deleted != nil {
			l.fail(deleted, "`deleted` removes the record with the same key, so the input needs `key`, as in `key: id`")
		}
		return read
	}
	step := plan.Step{Kind: plan.KindTable, Inputs: []int{read}, Name: l.plan.Steps[read].Name, At: pos(key), Text: plan.TableText,
		Args: plan.Args{"key": l.arg(&plan.Param{Type: plan.Fields}, key), "input": l.plan.Steps[read].Args["input"], "follows": {Flag: keys["kv"] != nil}}}
	if given := step.Args["key"]; len(given.Exprs) == 0 && !given.Broken {
		l.fail(key, "key needs a field, as in `key: id`")
	}
	if deleted != nil {
		step.Args["deleted"] = l.arg(&plan.Param{Type: plan.Expression}, deleted)
	}
	return l.plan.Add(step)
}

// readsBucket makes the last input that of a KV bucket.
func (l *loader) readsBucket(keys map[string]*yaml.Node) {
	in, bucket := &l.plan.Inputs[len(l.plan.Inputs)-1], l.bucket(keys["kv"])
	in.Live.Bucket, in.Live.Stream, in.Live.Table = bucket, wire.BucketStream(bucket), true
	for _, name := range []string{"key", "subjects", "stream", "start", "on_gap"} {
		if keys[name] != nil {
			l.fail(keys[name], "a bucket is read whole, as a table whose key is %s, so its input has no `%s`", plan.KeyField, name)
		}
	}
	if in.Format != "" && in.Format != format.JSON && in.Format != format.JSONL {
		l.fail(keys["kv"], "the values of a bucket are read as JSON objects, so the format cannot be %s", in.Format)
	}
	if bucket == l.plan.Output.KV {
		l.fail(keys["kv"], "the job writes to the bucket %s, so it would read its own results", bucket)
	}
}
