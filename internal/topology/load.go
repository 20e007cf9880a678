// Package topology turns a job file into a plan. It is the only package that knows YAML.
//
// It reports every mistake in how the job is written, each at its line and column, and still returns
// a plan, so that the mistakes in its names can be reported with them. It does no I/O.
package topology

import (
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

// Limits on a job file's size.
const (
	maxReplicas = 5
	maxSteps    = 1000
	maxInputs   = 64
)

var notInName = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// Key describes one key of a job file, for checks, help and the reference.
type Key struct {
	Name, Doc string
	// Default is as a job would write it.
	Default  string
	Required bool

	form *form
}

// JobKeys returns the top-level keys.
func JobKeys() []Key {
	return []Key{
		{Name: "name", form: aName(), Doc: "The job's name in NATS: " + wire.NameRule + ". By default, the file's name without its extension."},
		{Name: "input", form: mappingOf(InputKeys()), Doc: "How records are read."},
		{Name: "inputs", form: namesWith(mappingOf(namedInputKeys())), Doc: "In place of `input`: names, each with such a block and optional map `steps` of its own. Files are then given as `name=FILE`."},
		{Name: "steps", form: stepList(jobStep), Doc: "What is done to the records, in order."},
		{Name: "output", form: mappingOf(OutputKeys()), Doc: "How results are kept and written."},
		{Name: "on_error", Default: "reject", form: oneOf(onErrors()...), Doc: "`reject` keeps a bad record among the rejects and goes on; `skip` does the same and counts as success; `fail` stops at the first."},
		{Name: "lanes", Default: "4", form: upTo(plan.MaxLanes), Doc: "How many map tasks read the job's own subjects, up to 256."},
		{Name: "partitions", Default: "8", form: upTo(plan.MaxPartitions), Doc: "How many tasks share each reduce step, up to 256."},
		{Name: "replicas", form: upTo(maxReplicas), Doc: "How many servers keep the job's streams. By default 3, or as many as JetStream can give."},
		{Name: "tests", form: listOf(mappingOf(TestKeys())), Doc: "Sample records with the results that they should give. `riffle test` runs them."},
	}
}

func onErrors() []string { return []string{string(plan.Reject), string(plan.Skip), string(plan.Fail)} }

// OutputKeys returns the keys of `output`.
func OutputKeys() []Key {
	return []Key{
		{Name: "keep", Default: "7d", Doc: "How long NATS keeps results and rejects."},
		{Name: "root", Doc: "The name of the root element in XML output."},
		{Name: "row", Doc: "The name of each row's element in XML output."},
	}
}

// loader builds one plan.
type loader struct {
	reader
	kinds []plan.Signature
	plan  *plan.Plan
	// stages counts the reduce steps so far.
	stages int
}

// Read returns the plan of the job in text, whose steps may be of the given kinds. file names it in
// messages, and gives the default name.
func Read(file string, text []byte, kinds []plan.Signature) (*plan.Plan, plan.Mistakes) {
	l := &loader{reader: reader{file: file, mangled: map[*yaml.Node]bool{}}, kinds: kinds, plan: &plan.Plan{File: file}}
	top := l.decode(text)
	l.job(top)
	l.plan.Meaning = l.meaning(top)
	return l.plan, l.mistakes
}

// decode returns the file's top node, or nil.
func (l *loader) decode(text []byte) *yaml.Node {
	start := &yaml.Node{Line: 1, Column: 1}
	if len(text) > MaxJobBytes {
		l.fail(start, "the job file is larger than the limit of 1 MiB")
		return nil
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if !l.check(start, err) {
		return nil
	}
	for line := range strings.Lines(yamlLineEnds.Replace(string(text))) {
		l.lines = append(l.lines, []rune(line))
	}
	return l.parse(text)
}

func (l *loader) job(top *yaml.Node) {
	p, job := l.plan, l.settings(top, "a job", JobKeys())
	name, given := l.scalar(job["name"])
	p.Name = name
	if !given {
		p.Name = defaultName(l.file)
	} else if !wire.ValidName(name) {
		l.fail(job["name"], "a job's name is %s, and %q is not", wire.NameRule, name)
	}
	p.OnError = plan.OnError(l.choice(job["on_error"], onErrors()...))
	p.Lanes = l.positive(job["lanes"], 4, plan.MaxLanes)
	p.Partitions = l.positive(job["partitions"], 8, plan.MaxPartitions)
	p.Replicas = l.positive(job["replicas"], 0, maxReplicas)

	output := l.settings(job["output"], "output", OutputKeys())
	p.Output = plan.Output{Keep: l.duration(output["keep"], 7*24*time.Hour), Root: l.text(output["root"]), Row: l.text(output["row"])}
	if p.Output.Keep < time.Second {
		l.fail(output["keep"], "results must be kept for at least 1s")
	}
	p.Add(plan.Step{Kind: plan.KindResults, Inputs: l.steps(job["steps"], l.inputs(job["input"], job["inputs"]), true)})
	l.tests(job["tests"])
}

func defaultName(file string) string {
	base := filepath.Base(file)
	name := strings.Trim(notInName.ReplaceAllString(strings.TrimSuffix(base, filepath.Ext(base)), "-"), "-")
	if name == "" {
		return "job"
	}
	return name[:min(len(name), wire.MaxNameBytes)]
}

// meaning sums up the job's keys but its name and its tests. Stored fingerprints depend on it.
func (l *loader) meaning(top *yaml.Node) string {
	var parts []string
	for _, p := range l.pairs(top, "{name: ...}") {
		if p.name != "tests" && p.name != "name" {
			parts = append(parts, p.name+flow(p.value, scalarMeaning))
		}
	}
	slices.Sort(parts)
	return strings.Join(parts, "\n")
}

// scalarMeaning writes a scalar so that quotes count only where they can matter: as a bound, "20" is text.
func scalarMeaning(n *yaml.Node) string {
	if _, number := record.ParseNumber(n.Value, '.'); number && isPlain(n) {
		return n.Value
	}
	return strconv.Quote(n.Value)
}
