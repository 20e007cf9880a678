package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/migrate"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/wire"
)

// producer sends one command line's files to a job.
type producer struct {
	store  broker.Store
	sender *broker.Sender
	in     *input
	buffer []byte
	// strict is set if one bad record fails a batch, and wait if the producer is to find out what became of its records.
	strict, wait bool
}

func producerCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "producer NAME [FILE...]", Short: "Send files or standard input to a deployed job",
		Long: "Send files, folders or standard input to a deployed job, as one batch, and end it.\n" +
			"Sending a batch again changes nothing, and finishes one that was cut off. With --live,\n" +
			"so does sending a file again. It then waits for the job, unless no node runs, and says if the\n" +
			"batch has failed or live records were late.",
		Example: "  producer top-pages march/ --batch march\n  tail -f access.jsonl | producer top-pages --live",
		Args:    needs("a deployed job", 0)}
	server, inputFormat, flags := addConnection(cmd), addInputFormat(cmd), cmd.Flags()
	batch := flags.String("batch", "", "the batch's `ID`; by default one is made up and printed")
	partText := flags.String("part", "1/1", "which `part` of the batch this is, when several producers share it, such as 2/3")
	live := flags.Bool("live", false, "send live traffic on one lane, record by record as it comes")
	speedText := flags.String("speed", "", "with --live, pace records by their event time, at a `rate` such as 60x")
	var options liveOptions
	flags.IntVar(&options.lane, "lane", 0, "with --live, the `lane` to send on")
	flags.DurationVar(&options.hold, "hold", wire.DefaultHold, "with --live, how `long` the job holds windows open once the producer is cut off or killed")
	flags.BoolVar(&options.again, "again", false, "with --live, send files from their start though they were sent before, so that they count twice")
	flags.Uint64Var(&options.skip, "skip", 0, "with --live, pass over a pipe's first `n` records, to go on where it was stopped")
	noWait := flags.Bool("no-wait", false, "end once all is stored, without waiting to hear of a failed batch or of late records")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		part, err := wire.ParseFraction(*partText, wire.MaxParts)
		switch {
		case err != nil:
			return wrongf("--part: %w", err)
		case *live && (flags.Changed("batch") || flags.Changed("part")):
			return wrongf("--live sends no batch, so it takes neither --batch nor --part")
		case !*live && (flags.Changed("speed") || flags.Changed("lane")):
			return wrongf("--speed and --lane need --live")
		case !*live && (flags.Changed("hold") || flags.Changed("again") || flags.Changed("skip")):
			return wrongf("--hold, --again and --skip need --live")
		case options.hold < wire.MinHold || options.hold > wire.MaxHold:
			return wrongf("--hold must be from 2s to 24h")
		case part.Of > 1 && !flags.Changed("batch"):
			return wrongf("--part needs --batch, with the same ID for every part")
		case flags.Changed("batch"):
			err = checkName("a batch's ID", *batch)
		}
		speed, failure := parseSpeed(*speedText)
		if err = errors.Join(err, failure); err != nil {
			return err
		}
		return server.withJob(cmd, args[0], func(store broker.Store) error {
			p, err := newProducer(cmd.Context(), store, args[1:], *inputFormat)
			if err != nil {
				return err
			}
			p.wait, options.speed = !*noWait, speed
			if *live {
				return p.sendLive(cmd.Context(), options)
			}
			return p.sendBatch(cmd.Context(), wire.Batch(*batch), part)
		})
	}
	return cmd
}

func newProducer(ctx context.Context, store broker.Store, files []string, inputFormat string) (*producer, error) {
	graph, err := migrate.Plan(ctx, store)
	if err != nil {
		return nil, err
	}
	in, err := findInput(graph, files, inputFormat)
	if err != nil {
		return nil, err
	}
	in.limits.RecordBytes = min(store.RecordBytes(), format.MaxRecordBytes)
	var said time.Time
	return &producer{store: store, in: in, strict: graph.OnError == plan.Fail, sender: store.NewSender(func(cause error) {
		if time.Since(said) > time.Minute {
			said = time.Now()
			in.progress.clear()
			say("waiting: %s", cause)
		}
	})}, nil
}

// inputChunk is a chunk with the name of its input.
type inputChunk struct {
	input string
	format.Chunk
}

// next returns a chunk that is valid until the next call.
func (p *producer) next(ctx context.Context) (inputChunk, error) {
	c, err := interruptible(ctx, func() (c inputChunk, err error) {
		c.input, c.Chunk, err = p.in.Next(p.buffer)
		return c, err
	})
	if err == nil {
		p.buffer = c.Data
	}
	return c, err
}

func (p *producer) sendBatch(ctx context.Context, batch wire.Batch, part wire.Fraction) error {
	// What can be known to be wrong should not use up the batch's ID.
	if err := errors.Join(p.in.checkTimes(), p.in.checkHeaders()); err != nil {
		return err
	}
	if p.store.Failure != "" {
		return fmt.Errorf("the job has stopped, so nothing was sent: %s", p.store.Failure)
	}
	if batch == "" {
		batch = wire.Batch(time.Now().UTC().Format("20060102-150405-") + broker.NewID()[:6])
		if _, err := fmt.Println(batch); err != nil {
			return err
		}
	}
	out, err := p.sender.Part(ctx, batch, part)
	if err != nil {
		return err
	}
	bad, err := p.sendChunks(ctx, out)
	if err != nil {
		return err
	}
	if err := out.End(ctx); err != nil {
		return err
	}
	var outcome error
	if p.wait {
		outcome = out.Outcome(ctx)
	}
	switch {
	case outcome != nil && !errors.Is(outcome, broker.ErrNoOutcome):
		return outcome
	case bad != "":
		return fmt.Errorf("the batch %s will fail: %s (on_error is fail)", batch, bad)
	}
	what := "the batch " + string(batch)
	if part.Of > 1 {
		what = fmt.Sprintf("part %s of %s", part, what)
	}
	say("sent %s; `riffle results %s --batch %s` prints its results", what, p.store.Name, batch)
	if outcome != nil && ctx.Err() == nil {
		say("note: %s", outcome)
	}
	return context.Cause(ctx)
}

// sendChunks returns the first record that will fail the batch, if it sees one. It still sends
// that, so that the batch's readers get the cause.
func (p *producer) sendChunks(ctx context.Context, out *broker.PartSender) (bad string, _ error) {
	p.in.progress = startProgress(p.in.bytes())
	defer p.in.progress.finish()
	// The batch may fail while a pipe is quiet.
	ctx, stop := context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer stop(nil)
	watcher.Go(func() { stop(out.Watch(ctx)) })
	for {
		c, err := p.next(ctx)
		switch {
		case errors.Is(err, io.EOF):
			return bad, nil
		case err != nil && ctx.Err() == nil && out.Begun():
			// Input that cannot be read to its end must not give a short answer, nor leave others waiting.
			return bad, errors.Join(err, out.Abort(ctx, err.Error()))
		case err != nil:
			return bad, err
		}
		if p.strict && bad == "" {
			bad = firstUnreadable(p.in.current(), c.Chunk)
		}
		if err := out.Send(ctx, c.input, &c.Chunk); err != nil {
			return bad, err
		}
		if err := out.Checkpoint(ctx); err != nil {
			return bad, err
		}
	}
}

// firstUnreadable returns the place and the fault of the first record in c that no step will get, or "".
func firstUnreadable(in *dataflow.Input, c format.Chunk) string {
	records := newRecordReader(in)
	for records.Reset(c); records.next(); {
		err := records.Err()
		if err == nil && in.Time.Required {
			_, err = records.time()
		}
		if err != nil {
			return fmt.Sprintf("%s:%d: %s", c.Source, records.Line(), err)
		}
	}
	return ""
}
