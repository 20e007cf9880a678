package topology_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"

	"github.com/riffle/riffle/internal/jobfile"
	"github.com/riffle/riffle/internal/steps"
	"github.com/riffle/riffle/internal/topology"
)

// validator returns a function that checks a job against the schema, as an editor would.
func validator(t *testing.T) func(job string) error {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	text, err := jobfile.Schema()
	check(err)
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	check(err)
	compiler := jsonschema.NewCompiler()
	check(compiler.AddResource("job.json", document))
	schema, err := compiler.Compile("job.json")
	check(err)
	return func(job string) error {
		var value any
		check(yaml.Unmarshal([]byte(job), &value))
		text, err := json.Marshal(value)
		check(err)
		value, err = jsonschema.UnmarshalJSON(bytes.NewReader(text))
		check(err)
		return schema.Validate(value)
	}
}

func TestSchemaAcceptsTheJobsThatLoad(t *testing.T) {
	validate, jobs := validator(t), referenceJobs(t)
	for _, path := range storyFiles(t) {
		_, stories := readStories(t, path)
		for _, s := range stories {
			if _, err := load(s.job); err == nil {
				jobs = append(jobs, s.job)
			}
		}
	}
	for _, job := range jobs {
		if err := validate(job); err != nil {
			t.Errorf("%s\n%v", job, err)
		}
	}
}

// TestSchemaAgreesOnEveryKey gives each key a value of each shape. The loader refuses more than the
// schema, which knows nothing of meanings, but never less.
func TestSchemaAgreesOnEveryKey(t *testing.T) {
	validate := validator(t)
	values := []string{"a", "3", "0.5", "true", "1m", "[a, b]", "{a: b}", "[{a: b}]", "{a: text}", "{field: a}", "{filter: a}"}
	try := func(pattern string, keys []topology.Key) {
		for _, key := range keys {
			for _, value := range values {
				job := fmt.Sprintf(pattern, key.Name+": "+value)
				if _, err := load(job); err == nil && validate(job) != nil {
					t.Errorf("%s loads, but: %v", job, validate(job))
				}
			}
		}
	}
	try("%s", topology.JobKeys())
	try("input: {%s}", topology.InputKeys())
	try("output: {%s}", topology.OutputKeys())
	try("tests: {records: [], want: [], %s}", topology.TestKeys())
	for _, step := range steps.All().Signatures() {
		try("steps: {%s}", []topology.Key{{Name: step.Name}})
		if strings.HasPrefix(step.Example, "{") {
			try("inputs: {posts: {}, comments: {}}\nsteps:\n- "+step.Name+": {%s, "+step.Example[1:], topology.KeysOf(step.Keys))
		}
	}
}

func TestSchemaRefusesWhatTheLoaderDoes(t *testing.T) {
	validate := validator(t)
	for _, job := range []string{
		"step: []", "name: a b", "lanes: 257", "on_error: ignore", "input: {format: yaml}", "input: {types: {a: int}}", "input: {time: {zone: UTC, sone: UTC}}",
		"inputs: {a: {steps: {partition: {by: v}}}}", "steps: [{filtr: a}]", "steps: [{filter: a, sort: b}]", "steps: {top: {n: 3}}", "steps: {window: {sise: 1m}}",
		"steps: {join: {left: {input: a}, right: {input: b, key: k}}}", "steps: {set: [a]}", "tests: [{wants: []}]", "tests: {summary: {late: none}}",
	} {
		if _, err := load(job); err == nil || validate(job) == nil {
			t.Errorf("%s: the loader says %v, and the schema %v", job, err, validate(job))
		}
	}
}
