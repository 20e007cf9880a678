package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/riffle/riffle/internal/extension"
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/hint"
	"github.com/riffle/riffle/internal/input"
	"github.com/riffle/riffle/internal/jobtest"
	"github.com/riffle/riffle/internal/plan"
)

func testCommand(own extension.Set) *cobra.Command {
	cmd := &cobra.Command{Use: "test JOB...", Short: "Run the tests in job files",
		Long: "Run the `tests` in job files, each in this process with the tasks that production uses.\n" +
			"Only a job with a lookup that has `kv` and no `file` needs --server, to read that bucket.\n\n" +
			"Exit codes: 0 all passed; 1 some failed; 2 a job is wrong, or there are no tests.",
		Example: "  riffle test top-pages.yaml\n  riffle test jobs/*.yaml",
		Args:    needs("a job file", 0)}
	server, budget := addConnection(cmd), addMemory(cmd)
	cmd.Flags().Lookup("memory").Usage = "a job's KV buckets may take a quarter of this"
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		return testJobs(cmd.Context(), paths, own, server, *budget)
	}
	return cmd
}

// testJobs runs the tests of all jobs that load, whatever becomes of the others.
func testJobs(ctx context.Context, paths []string, own extension.Set, server *connection, budget memory) error {
	var unloaded []error
	var tests, failed int
	for _, path := range paths {
		job, err := input.LoadLocalJob(path, own)
		if err != nil {
			unloaded = append(unloaded, err)
			continue
		}
		if len(job.Tests) == 0 {
			say("note: %s has no tests", path)
			continue
		}
		buckets, err := server.readBuckets(ctx, job, budget)
		if err != nil {
			unloaded = append(unloaded, err)
			continue
		}
		for i := range job.Tests {
			test := &job.Tests[i]
			faults := jobtest.Run(ctx, job, test, buckets)
			tests++
			if len(faults) > 0 {
				failed++
			}
			if ctx.Err() != nil {
				return ctx.Err()
			}
			// A closed pipe must not turn a failure into a success.
			_, _ = fmt.Print(verdict(path, test, faults))
		}
	}
	switch {
	case unloaded != nil:
		return errors.Join(unloaded...)
	case tests == 0:
		return usageErrorf("there are no tests to run; a job lists them under `tests`")
	case failed > 0:
		return fmt.Errorf("%d of %s failed", failed, hint.Plural(tests, "test"))
	}
	say("%s passed", hint.Plural(tests, "test"))
	return nil
}

func verdict(path string, test *plan.Test, faults []string) string {
	word := "ok"
	if len(faults) > 0 {
		word = "FAIL"
	}
	lines := []string{format.Printable(fmt.Sprintf("%-4s %s:%d: %s", word, path, test.Line, test.Name))}
	for _, fault := range faults {
		lines = append(lines, "     "+format.Printable(fault))
	}
	return strings.Join(lines, "\n") + "\n"
}
