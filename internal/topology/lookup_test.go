package topology_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/formats"
	"github.com/riffle/riffle/internal/jobfile"
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/record"
)

// rowText is an ops.Sink.
type rowText struct {
	shape record.Shape
	text  []byte
}

func (r *rowText) Push(env *expr.Env) { r.text = r.shape.AppendJSON(r.text[:0], env.Slots) }

func resultShape(graph *dataflow.Graph) record.Shape {
	nodes := graph.Program.Stages[0].Chains[0].Nodes
	return *nodes[len(nodes)-1].Args["row"].Shape
}

// mapper returns a function that passes a line of JSON through a job with no reduce step.
func mapper(graph *dataflow.Graph) func(line []byte) ([]byte, error) {
	in := graph.Inputs[0]
	out := &rowText{shape: resultShape(graph)}
	env, decoder := ops.NewEnv(in.Chain.Slots, out), formats.NewDecoder(&in.Options)
	env.Findings = make([]expr.Finding, len(graph.Program.Tables.Checks))
	return func(line []byte) ([]byte, error) {
		env.Begin()
		decoder.Reset(format.Chunk{Line: 1, Dialect: format.Dialect{Format: format.JSONL}, Data: line})
		decoder.Next(env.Slots)
		in.Chain.Run(env)
		return out.text, env.Err()
	}
}

func TestLookup(t *testing.T) {
	tables := besideTheJob(fstest.MapFS{
		"t.csv":   {Data: []byte("Names of things\n\nName;ID;unit-price\nseven;007;1,50\nold;1.1x;\nnone;;\nnil;;\n")},
		"v.csv":   {Data: []byte("id,name\n1.1,old\n1.10,new\n1.10,new\nTrue,yes\n")},
		"t.jsonl": {Data: []byte(`{"id":1.1,"name":"old"}` + "\n" + `{"id":1.20,"name":"new","at":{"x":1}}` + "\n" + `{"id":"7","name":"text"}`)},
	})
	const csv, jsonl = "{lookup: {file: t.csv, key: id, value: k}}", "{lookup: {file: t.jsonl, key: id, value: k}}"
	const versions = "{lookup: {file: v.csv, key: id, value: k}}"
	for _, c := range []struct{ steps, record, want string }{
		{csv, `{"k":7}`, `{"k":7,"Name":"seven","unit-price":"1,50"}`},
		{csv, `{"k":"007"}`, `{"k":"007","Name":"seven","unit-price":"1,50"}`},
		{csv, `{"k":"7"}`, `{"k":"7","Name":null,"unit-price":null}`},
		{csv, `{}`, `{"Name":null,"unit-price":null}`},
		{csv, `{"k":""}`, `{"k":"","Name":null,"unit-price":null}`},
		{csv + ", {select: [{price: unit-price}]}", `{"k":7}`, `{"price":"1,50"}`},
		{jsonl, `{"k":7}`, `{"k":7,"name":"text","at":null}`},
		{jsonl, `{"k":7.0}`, `{"k":7.0,"name":"text","at":null}`},
		{jsonl, `{"k":1.1}`, `{"k":1.1,"name":"old","at":null}`},
		{jsonl, `{"k":1.2}`, `{"k":1.2,"name":"new","at":{"x":1}}`},
		{versions, `{"k":1.10}`, `{"k":1.10,"name":"new"}`},
		{versions, `{"k":"1.1"}`, `{"k":"1.1","name":"old"}`},
		{versions, `{"k":"TRUE"}`, `{"k":"TRUE","name":"yes"}`},
		{"{lookup: {file: v.csv, key: id, value: 1.100}}", `{}`, `several keys of the lookup's table equal 1.100, and none is spelled like it`},
		{jsonl, `{"k":7,"name":null,"lookup_name":1}`, `{"k":7,"name":null,"lookup_name":1,"lookup_lookup_name":"text","at":null}`},
		{jsonl + ", {select: [name, lookup_name, at.x]}", `{"k":1.2,"name":"own"}`, `{"name":"own","lookup_name":"new","at.x":1}`},
		{jsonl + ", {select: [name, at.x]}", `{"k":1.2,"at":2}`, `{"name":"new","at.x":null}`},
		{"{set: {name: 1}}, " + jsonl + ", {set: {at: 2, z: lookup_name}}", `{"k":7}`, `{"k":7,"name":1,"lookup_name":"text","at":2,"z":"text"}`},
		{"{select: [k, at]}, " + jsonl, `{"k":7,"b":1}`, `{"k":7,"at":null,"name":"text","lookup_at":null}`},
		{jsonl + ", {lookup: {file: t.jsonl, key: id, value: j}}, {select: [name, lookup_name]}", `{"k":7,"j":1.1}`, `{"name":"text","lookup_name":"old"}`},
	} {
		job := []byte("steps: [" + c.steps + "]")
		deployed, err := jobfile.Load("job.yaml", job, tables)
		if err != nil {
			t.Fatalf("%s: %v", job, err)
		}
		onNode, err := reopen(deployed, deployed.Assets)
		if err != nil {
			t.Fatalf("%s: %v", job, err)
		}
		got, err := mapper(onNode)([]byte(c.record))
		if err != nil {
			got = []byte(err.Error())
		}
		if string(got) != c.want {
			t.Errorf("%s on %s gives\n%s\nwant\n%s", job, c.record, got, c.want)
		}
	}
}

func TestChainedLookupsDoNotDoubleThePlan(t *testing.T) {
	size := func(lookups int) int {
		steps := strings.Repeat("{lookup: {file: countries.csv, key: code, value: name}}, ", lookups)
		return len(mustLoad(t, "steps: ["+steps+"{select: [name]}]").Program.Encode())
	}
	if few, twice := size(7), size(14); twice > 5*few {
		t.Errorf("7 lookups take %d bytes, and 14 take %d", few, twice)
	}
}

func TestLookupAllocatesNothing(t *testing.T) {
	run, line := mapper(mustLoad(t, "steps: {lookup: {file: countries.csv, key: code, value: c}}")), []byte(`{"c":"NO","name":"Kari"}`)
	if n := testing.AllocsPerRun(100, func() { _, _ = run(line) }); n != 0 {
		t.Errorf("a lookup allocates %v times a record", n)
	}
}

func TestDamagedTablesAreRefused(t *testing.T) {
	const job = "steps: {lookup: {file: countries.csv, key: code, value: c}}"
	deployed := mustLoad(t, job)
	stored := string(deployed.Assets[0])
	for asset, want := range map[string]string{"": "damaged", stored[:1]: "damaged", stored + "junk": "damaged", "\x09" + stored[1:]: "upgrade it"} {
		if _, err := reopen(deployed, [][]byte{[]byte(asset)}); err == nil || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("%q gives the error %v", asset, err)
		}
	}
}
