package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/riffle/riffle/internal/input"
	"github.com/riffle/riffle/internal/natslog"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/replay"
	"github.com/riffle/riffle/internal/run"
	"github.com/riffle/riffle/internal/windows"
)

// streamFlags make `run` read what a job's streams hold.
type streamFlags struct {
	on    bool
	since string
}

func addStream(cmd *cobra.Command) *streamFlags {
	f := new(streamFlags)
	cmd.Flags().BoolVar(&f.on, "stream", false, "read what the job's subjects, stream or bucket hold now, and deploy nothing")
	cmd.Flags().StringVar(&f.since, "since", "", "with --stream, read only the messages stored since `then`: a length such as 1h, or a time")
	return f
}

// options checks the flags against the job.
func (f *streamFlags) options(job *input.Job, budget memory) (o replay.Options, err error) {
	said := map[string]bool{}
	o.MemoryBytes = int64(budget)
	o.Note = func(text string) {
		if !said[text] {
			said[text] = true
			sayNote(text)
		}
	}
	switch {
	case !f.on && f.since != "":
		return o, usageErrorf("--since needs --stream; for files, a `filter` step chooses the records")
	case f.on && !slices.ContainsFunc(job.Inputs, replay.Reads):
		return o, usageErrorf("--stream reads the `subjects`, `stream` or `kv` of a job's input, and %s has none; what is sent to riffle.%s.in is deleted once it has been read", job.Path, job.Name)
	case f.since == "":
		return o, nil
	}
	if o.Last, err = windows.ParseDuration(f.since); err == nil && o.Last > 0 {
		return o, nil
	}
	automatic, _ := job.Inputs[0].Time.Parser.WithFormat("") // only a format can be wrong
	if o.From, err = automatic.Parse(record.TextOf(f.since)); err != nil {
		return o, usageErrorf("--since takes a length such as 1h or a time such as 2026-03-01T10:00:00Z, and %q is neither", f.since)
	}
	return o, nil
}

// findInput returns the files to read. With --stream, no arguments stand for none.
func (f *streamFlags) findInput(job *input.Job, args []string, formatFlag string) (*input.Reader, error) {
	switch {
	case !f.on || len(args) > 0:
		return findInput(job.Graph, args, formatFlag)
	case formatFlag != "":
		return nil, usageErrorf("--input-format is for files; messages have the job's `format`")
	}
	return new(input.Reader), nil
}

// unfed returns the names of the job's inputs that will have no records.
func (f *streamFlags) unfed(job *input.Job, files input.Files) []string {
	return slices.DeleteFunc(files.Unfed(job.Graph), func(name string) bool {
		i, _ := job.Input(name)
		return f.on && replay.Reads(job.Inputs[i])
	})
}

// connectBatch gives a batch the job's streams, and the buckets of its lookups. The caller calls stop unless there is an error.
func (c *connection) connectBatch(ctx context.Context, batch *run.Batch, o replay.Options) (stop func(), err error) {
	conn, err := c.connect()
	if err != nil {
		return nil, err
	}
	reader, err := replay.Open(ctx, conn, batch.Graph, o)
	stop = func() {
		reader.Close()
		conn.Close()
	}
	// A lookup then sees all that was put before any of the records was published.
	if err == nil {
		batch.Buckets, err = natslog.ReadBuckets(ctx, conn, batch.Graph.Buckets(), o.MemoryBytes)
	}
	if err != nil {
		stop()
	}
	batch.NextMessage = reader.Next
	return stop, err
}
