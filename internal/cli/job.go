package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/extension"
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/formats"
	"github.com/riffle/riffle/internal/jobfile"
	"github.com/riffle/riffle/internal/output"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/topology"
)

// jobFile is a checked job with its text.
type jobFile struct {
	*dataflow.Graph
	text  []byte
	tests []plan.Test
}

func loadJob(path string, own extension.Set) (*jobFile, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, wrong{readError(path, err)}
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(file, topology.MaxJobBytes+1))
	if err != nil {
		return nil, wrong{readError(path, err)}
	}
	graph, tests, err := jobfile.LoadWithTests(path, text, plan.Files{Open: func(name string) (io.ReadCloser, error) {
		if !filepath.IsAbs(name) {
			name = filepath.Join(filepath.Dir(path), name)
		}
		return os.Open(name)
	}}, own...)
	// JSON is YAML too.
	if name, isData := formats.ByExtension(path); err != nil && isData && name != format.JSON {
		return nil, wrongf("%s is no job; the job file comes first, and then the data", path)
	}
	return &jobFile{graph, text, tests}, err
}

func readError(path string, err error) error {
	if onPath, ok := errors.AsType[*fs.PathError](err); ok {
		path, err = onPath.Path, onPath.Err
	}
	return fmt.Errorf("cannot read %s: %w", path, err)
}

func noteMarker(graph *dataflow.Graph, say func(string, ...any)) {
	if graph.WaitsForMarker() {
		say("note: a reduce step has no window, so on live traffic it emits only at a marker on riffle.%s.end", graph.Name)
	}
}

func checkCommand(own extension.Set) *cobra.Command {
	cmd := &cobra.Command{Use: "check JOB [FILE...]", Short: "Report every mistake in a job, and print its plan",
		Long: "Report every mistake in a job, and print its plan. With files, also check that the job fits their headers.",
		Args: needs("a job file", 0)}
	inputFormat := addInputFormat(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		job, err := loadJob(args[0], own)
		if err != nil {
			return err
		}
		if len(args) > 1 {
			in, err := findInput(job.Graph, args[1:], *inputFormat)
			if err == nil {
				err = errors.Join(in.checkTimes(), in.checkHeaders())
			}
			if err != nil {
				return err
			}
		}
		if _, err := fmt.Fprint(output.ForTerminal(os.Stdout), job.Describe()); err != nil {
			return err
		}
		noteMarker(job.Graph, say)
		return nil
	}
	return cmd
}
