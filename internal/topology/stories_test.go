package topology_test

import (
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/extension"
	"github.com/riffle/riffle/internal/jobfile"
	"github.com/riffle/riffle/internal/program"
	"github.com/riffle/riffle/internal/steps"
)

var update = flag.Bool("update", false, "rewrite the stories' outcomes and the reference")

// A story is a title, a job, a line of dashes, and what loading the job gives: its mistakes or its plan.
type story struct{ title, job, outcome string }

const outcomeMark = "----\n"

var titleLine = regexp.MustCompile(`(?m)^-- .* --\n`)

func besideTheJob(files fstest.MapFS) jobfile.Files {
	return jobfile.Files{Open: func(path string) (io.ReadCloser, error) { return files.Open(path) }}
}

func load(job string) (*dataflow.Graph, error) {
	return jobfile.Load("job.yaml", []byte(job), besideTheJob(fstest.MapFS{
		"vips.txt":        {Data: []byte("ann\r\n\r\nbob")},
		"countries.csv":   {Data: []byte("code,name\nNO,Norway\nSE,Sweden\n")},
		"twice.csv":       {Data: []byte("code,name\nNO,Norway\nSE,Sweden\nNO,Noreg\n")},
		"ragged.csv":      {Data: []byte("code,name\nNO,Norway\nKR,Korea, South\n")},
		"empty.csv":       {Data: []byte("code,name\n")},
		"countries.jsonl": {Data: []byte(`{"code":"NO","name":"Norway"}`)},
		"latin1.txt":      {Data: []byte("ann\nRen\xe9\n")},
	}), sampleExtensions()...)
}

// reopen returns a job as a node gets it.
func reopen(deployed *dataflow.Graph, assets [][]byte, own ...*extension.Extension) (*dataflow.Graph, error) {
	stored, err := program.Decode(deployed.Program.Encode())
	if err != nil {
		return nil, err
	}
	return dataflow.Open(stored, steps.All(), assets, own)
}

func mustLoad(t *testing.T, job string) *dataflow.Graph {
	t.Helper()
	graph, err := load(job)
	if err != nil {
		t.Fatalf("%s\n%v", job, err)
	}
	return graph
}

func outcome(job string) string {
	graph, err := load(job)
	if err != nil {
		return fmt.Sprintln(err)
	}
	return graph.Describe()
}

func storyFiles(t testing.TB) []string {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || paths == nil {
		t.Fatalf("found no stories: %v", err)
	}
	return paths
}

func readFile(t testing.TB, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func readStories(t testing.TB, path string) (preface string, stories []story) {
	text := readFile(t, path)
	bodies := titleLine.Split(text, -1)
	for i, title := range titleLine.FindAllString(text, -1) {
		job, outcome, _ := strings.Cut(bodies[i+1], outcomeMark)
		stories = append(stories, story{title, job, outcome})
	}
	return bodies[0], stories
}

func rewrite(t *testing.T, path, text string) {
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestStories(t *testing.T) {
	for _, path := range storyFiles(t) {
		text, stories := readStories(t, path)
		for _, s := range stories {
			got := outcome(s.job)
			text += s.title + s.job + outcomeMark + got
			if got != s.outcome && !*update {
				t.Errorf("%s\n%s%s\ngives\n%s\nwant\n%s", path, s.title, s.job, got, s.outcome)
			}
		}
		if *update {
			rewrite(t, path, text)
		}
	}
}
