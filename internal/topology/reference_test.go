package topology_test

import (
	"fmt"
	"strings"
	"testing"
	"text/template"

	"github.com/riffle/riffle/internal/agg"
	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/formats"
	"github.com/riffle/riffle/internal/steps"
	"github.com/riffle/riffle/internal/topology"
)

const referencePath = "../../docs/reference.md"

func TestReferenceIsCurrent(t *testing.T) {
	page, err := template.New("reference.md.tmpl").Funcs(template.FuncMap{
		"cell":        strings.NewReplacer("|", `\|`).Replace,
		"jobKeys":     topology.JobKeys,
		"inputKeys":   topology.InputKeys,
		"timeKeys":    topology.TimeKeys,
		"outputKeys":  topology.OutputKeys,
		"protoKeys":   topology.ProtoKeys,
		"testKeys":    topology.TestKeys,
		"messageKeys": topology.MessageKeys,
		"steps":       steps.All().Signatures,
		"formats":     formats.Inputs,
		"aggregates":  agg.All,
		"functions":   expr.Functions,
	}).ParseFiles("testdata/reference.md.tmpl")
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	if err := page.Execute(&text, nil); err != nil {
		t.Fatal(err)
	}
	if *update {
		rewrite(t, referencePath, text.String())
	}
	if readFile(t, referencePath) != text.String() {
		t.Error("docs/reference.md is out of date; run go test ./internal/topology -update")
	}
}

func referenceJobs(t *testing.T) (jobs []string) {
	for _, block := range strings.Split(readFile(t, referencePath), "```yaml\n")[1:] {
		job, _, _ := strings.Cut(block, "```")
		if strings.HasPrefix(job, "- ") {
			job = "inputs: {posts: {}, comments: {}}\nsteps:\n" + job
		}
		jobs = append(jobs, job)
	}
	return jobs
}

func TestExamplesInTheReferenceLoad(t *testing.T) {
	for _, job := range referenceJobs(t) {
		mustLoad(t, job)
	}
}

func TestDefaultsInTheReferenceAreTheRealOnes(t *testing.T) {
	written := func(keys []topology.Key) string {
		var pairs []string
		for _, key := range keys {
			if key.Default != "" {
				pairs = append(pairs, key.Name+": "+key.Default)
			}
		}
		return strings.Join(pairs, ", ")
	}
	settings := func(p *dataflow.Graph) string {
		return fmt.Sprint(p.OnError, p.Lanes, p.Partitions, p.Output, p.Inputs[0].Live)
	}
	job := fmt.Sprintf("{%s, input: {%s}, output: {%s}}", written(topology.JobKeys()), written(topology.InputKeys()), written(topology.OutputKeys()))
	if got, want := settings(mustLoad(t, job)), settings(mustLoad(t, "")); got != want {
		t.Errorf("%s gives %s, and an empty job %s", job, got, want)
	}
}
