package deploy

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/wire"
)

// TableInputs returns those of a job's inputs that read the results of a job which updates them. It must be compiled to read those as tables.
func TableInputs(ctx context.Context, conn *broker.Conn, graph *dataflow.Graph) (inputs []int, err error) {
	for i, in := range graph.Inputs {
		name, readsResults := wire.JobOfResults(in.Live.Stream)
		if !readsResults {
			continue
		}
		other, _, err := conn.Job(ctx, name)
		if err != nil {
			return nil, err
		}
		if other != nil && other.Ready && other.Outputs.Updates {
			inputs = append(inputs, i)
		}
	}
	return inputs, nil
}

// findTable returns the one lane of an input that is a bucket, or another job's table.
func (c *candidate) findTable(ctx context.Context, live *plan.Live) (source wire.Source, err error) {
	if live.Bucket != "" {
		if err := c.ensureBucket(ctx, live.Bucket); err != nil {
			return source, err
		}
	}
	all := broker.AllRecords(live.Stream)
	if source, err = c.NewSource(ctx, broker.SourceRequest{Stream: live.Stream, Subject: all, Named: true, SkipsGaps: true}); err != nil {
		return source, err
	}
	source.Table = true
	name, readsResults := wire.JobOfResults(live.Stream)
	if !readsResults {
		return source, nil
	}
	if source.Outputs, err = TableOutputs(live); err != nil {
		return source, err
	}
	return c.atLastSnapshot(ctx, source, name)
}

// TableOutputs returns the outputs that an input takes of another job's table, escaped, or nil for all.
func TableOutputs(live *plan.Live) (outputs []string, _ error) {
	all := broker.AllRecords(live.Stream)
	name, _ := wire.JobOfResults(live.Stream)
	if live.Tokens != nil {
		return nil, broker.Unfit("the results of %s are a table, whose subjects give no fields; its rows have their `partition` or `bin`", name)
	}
	for _, subject := range live.Subjects {
		switch output, found := strings.CutPrefix(subject, strings.TrimSuffix(all, ">")); {
		case !found || strings.Contains(output, "."):
			return nil, broker.Unfit("the results of %s are a table, which is read from %s or from the subjects of its outputs, and %s is none", name, all, subject)
		case output == ">" || output == "*":
			return nil, nil
		default:
			outputs = append(outputs, output)
		}
	}
	return outputs, nil
}

// atLastSnapshot spares a lane the history of a job's table.
func (c *candidate) atLastSnapshot(ctx context.Context, source wire.Source, job string) (wire.Source, error) {
	before, err := broker.Changelog{Store: broker.Store{Conn: c.Conn, Deployment: &wire.Deployment{Name: job}}}.BeforeSnapshot(ctx)
	source.After = max(source.After, before)
	return source, err
}

// ensureBucket creates one that the job reads, since nobody can before `riffle serve` has started its server.
func (c *candidate) ensureBucket(ctx context.Context, name string) error {
	if err := c.CheckBucket(ctx, name); !errors.Is(err, broker.ErrNoBucket) {
		return err
	}
	c.notes = append(c.notes, fmt.Sprintf("there was no KV bucket %s, so it has been created, and is empty", name))
	return c.CreateInputBucket(ctx, name, c.Replicas, c.sharedBytes())
}
