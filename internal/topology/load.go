// Package topology reads a job file.
package topology

import (
	"crypto/sha256"
	"encoding/hex"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/riffle/riffle/internal/extension"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

// Limits on a job file's size.
const (
	maxReplicas = 5
	maxSteps    = 1000
	maxStages   = 32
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
		{Name: "lanes", Default: "4", form: upTo(MaxLanes), Doc: "How many map tasks read the job's own subjects, up to 256."},
		{Name: "partitions", Default: "8", form: upTo(MaxPartitions), Doc: "How many tasks share each reduce step, up to 256."},
		{Name: "replicas", form: upTo(maxReplicas), Doc: "How many servers keep the job's streams. By default 3, or as many as JetStream can give."},
		{Name: "tests", form: listOf(mappingOf(TestKeys())), Doc: "Sample records with the results that they should give. `riffle test` runs them."},
	}
}

func onErrors() []string { return []string{string(Reject), string(Skip), string(Fail)} }

// OutputKeys returns the keys of `output`.
func OutputKeys() []Key {
	return []Key{
		{Name: "keep", Default: "7d", Doc: "How long NATS keeps results and rejects."},
		{Name: "root", Doc: "The name of the root element in XML output."},
		{Name: "row", Doc: "The name of each row's element in XML output."},
	}
}

// loader builds one Plan.
type loader struct {
	reader
	files Files
	plan  *Plan
	// chains are completed last, since a later stage may ask for one more field of the input.
	chains []*chain
	// assets has the index of each step's asset.
	assets     map[*yaml.Node]int
	extensions extensions
	tested     []Test
}

// Load checks the job in text. file names it in messages, and gives the default name.
// own are the program's extensions. Its error is Mistakes.
func Load(file string, text []byte, files Files, own ...*extension.Extension) (*Plan, error) {
	p, _, err := LoadWithTests(file, text, files, own...)
	return p, err
}

// LoadWithTests is Load, and also returns the tests.
func LoadWithTests(file string, text []byte, files Files, own ...*extension.Extension) (*Plan, []Test, error) {
	if len(text) > MaxJobBytes {
		return nil, nil, Mistakes{{File: file, Line: 1, Column: 1, Message: "the job file is larger than the limit of 1 MiB"}}
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil {
		return nil, nil, Mistakes{{File: file, Line: 1, Column: 1, Message: err.Error()}}
	}
	l := &loader{reader: reader{file: file, mangled: map[*yaml.Node]bool{}}, files: files, plan: &Plan{}, assets: map[*yaml.Node]int{}}
	for line := range strings.Lines(yamlLineEnds.Replace(string(text))) {
		l.lines = append(l.lines, []rune(line))
	}
	if err := l.offer(own); err != nil {
		return nil, nil, Mistakes{{File: file, Line: 1, Column: 1, Message: err.Error()}}
	}
	top := l.parse(text)
	l.job(top)
	if len(l.mistakes) > 0 {
		return nil, nil, l.mistakes.Tidy()
	}
	for _, c := range l.chains {
		c.complete()
	}
	l.declare()
	l.plan.Fingerprint = l.fingerprint(top)
	return l.plan, l.tested, nil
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
	p.OnError = OnError(l.choice(job["on_error"], onErrors()...))
	p.Lanes = l.positive(job["lanes"], 4, MaxLanes)
	p.Partitions = l.positive(job["partitions"], 8, MaxPartitions)
	p.Replicas = l.positive(job["replicas"], 0, maxReplicas)

	output := l.settings(job["output"], "output", OutputKeys())
	p.Output = Output{Keep: l.duration(output["keep"], 7*24*time.Hour), Root: l.text(output["root"]), Row: l.text(output["row"])}
	if p.Output.Keep < time.Second {
		l.fail(output["keep"], "results must be kept for at least 1s")
	}
	l.results(l.steps(job["steps"], l.inputs(job["input"], job["inputs"]), true))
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

// results ends the last chains.
func (l *loader) results(last []*layout) {
	out := &l.plan.Output
	for i, rows := range last {
		rows.settleWindow(l, "it is the job's last")
		result := Result{Shape: rows.resultShape(), Order: rows.order, Output: rows.within.Output}
		result.Order.Output = rows.within.Output
		rows.chain.Result = result

		var columns []string
		if result.Shape.Closed() {
			columns = []string{}
			for _, column := range result.Shape.Columns() {
				columns = append(columns, column.Name)
			}
		}
		if i == 0 {
			out.Columns = columns
		} else if !slices.Equal(out.Columns, columns) {
			out.Columns = nil
		}
		out.Labelled, out.Windowed, out.Names = rows.label != "", rows.order.Windowed(), rows.outputs
	}
	if !out.Labelled {
		out.Names = []string{wire.DefaultOutput}
	}
}

// fingerprint sums up what the job does: its keys but the tests, and the files that it names.
func (l *loader) fingerprint(top *yaml.Node) string {
	var parts []string
	for _, p := range l.pairs(top, "") {
		if p.name != "tests" && p.name != "name" {
			parts = append(parts, p.name+flow(p.value, meaning))
		}
	}
	slices.Sort(parts)
	hash := sha256.New()
	hash.Write([]byte(strings.Join(parts, "\n")))
	for _, asset := range l.plan.Assets {
		hash.Write(asset)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// meaning writes a scalar so that quotes count only where they can matter: as a bound, "20" is text.
func meaning(n *yaml.Node) string {
	if _, number := record.ParseNumber(n.Value, '.'); number && isPlain(n) {
		return n.Value
	}
	return strconv.Quote(n.Value)
}
