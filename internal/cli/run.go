package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/riffle/riffle/internal/extension"
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/input"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/run"
	"github.com/riffle/riffle/internal/wire"
)

func runCommand(own extension.Set) *cobra.Command {
	cmd := &cobra.Command{Use: "run JOB [FILE...]", Short: "Run a job on files, folders or standard input",
		Long: "Run a job on files, folders or standard input, as one batch on this machine.\n" +
			"A job with `inputs` takes each file as NAME=FILE.\n" +
			serverForBuckets + "\n\n" +
			"Exit codes: 0 done; 1 failed; 2 the command line or the job is wrong; 3 done, with rejects.",
		Example: "  riffle run top-pages.yaml hits.jsonl.gz\n  riffle run sales.yaml exports/ -o totals.csv --rejects bad.jsonl",
		Args:    needs("a job file", 0)}
	inputFormat, out, budget, server := addInputFormat(cmd), addOutputFlags(cmd), addMemory(cmd), addConnection(cmd)
	workers := cmd.Flags().Int("workers", run.DefaultLanes(), "how many map tasks run at once")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *workers < 1 || *workers > plan.MaxLanes {
			return usageErrorf("--workers must be from 1 to %d", plan.MaxLanes)
		}
		budget.tuneCollector()
		job, err := input.LoadBatchJob(args[0], own)
		if err != nil {
			return err
		}
		in, err := findInput(job.Graph, args[1:], *inputFormat)
		if err != nil {
			return err
		}
		if err := in.Files.CheckTimes(); err != nil {
			return err
		}
		buckets, err := server.readBuckets(cmd.Context(), job, *budget)
		if err != nil {
			return err
		}
		if buckets == nil && cmd.Flags().Changed("server") {
			say("note: the job reads no bucket here, so --server is not used; a lookup that has a `file` uses that")
		}
		noteUnfed(job.Graph, in.Files)
		out.taken.AddRead(args[0])
		for _, f := range in.Files {
			out.taken.AddRead(f.Path)
		}
		report, err := out.openReport(job.Graph, format.WriteOptions{EncodedFirst: true})
		if err != nil {
			return err
		}
		defer report.abort()
		batch := &run.Batch{Graph: job.Graph, Lanes: *workers, Partitions: min(job.Partitions, *workers), MemoryBytes: int64(*budget), Buckets: buckets, Next: in.Next}
		if err := runBatch(cmd.Context(), batch, in, report); err != nil {
			return err
		}
		return report.finish()
	}
	return cmd
}

func runBatch(ctx context.Context, batch *run.Batch, in *input.Reader, report *report) error {
	bar := showProgress(in)
	defer bar.finish()
	if bar != nil {
		batch.Progress = func(records int64) { bar.records.Add(records) }
	}
	batch.EncodeRow = report.rows.EncodeRow
	batch.Result = func(r *wire.Result) error {
		// A file has no need of the screen.
		if !report.toFile {
			bar.finish()
		}
		return report.take(r, report.rows.Write)
	}
	return batch.Run(ctx)
}
