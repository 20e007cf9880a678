package topology

import (
	"go.yaml.in/yaml/v4"

	"github.com/riffle/riffle/internal/plan"
)

// table adds the step that makes a table of an input with a key. It takes the step that reads that, and returns the last.
func (l *loader) table(read int, keys map[string]*yaml.Node) int {
	key, deleted := keys["key"], keys["deleted"]
	if key == nil {
		if deleted != nil {
			l.fail(deleted, "`deleted` removes the record with the same key, so the input needs `key`, as in `key: id`")
		}
		return read
	}
	step := plan.Step{Kind: plan.KindTable, Inputs: []int{read}, Name: l.plan.Steps[read].Name, At: pos(key), Text: "keep each key's last record",
		Args: plan.Args{"key": l.arg(&plan.Param{Type: plan.Fields}, key), "input": l.plan.Steps[read].Args["input"]}}
	if given := step.Args["key"]; len(given.Exprs) == 0 && !given.Broken {
		l.fail(key, "key needs a field, as in `key: id`")
	}
	if deleted != nil {
		step.Args["deleted"] = l.arg(&plan.Param{Type: plan.Expression}, deleted)
	}
	return l.plan.Add(step)
}
