package status

import (
	"context"
	"fmt"
	"slices"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/hint"
	"github.com/riffle/riffle/internal/wire"
)

// Output is a bucket or a subject that the job's results go to, as of its last commit.
type Output struct {
	// It has a Bucket or a Subject.
	Bucket  string `json:"kv,omitempty"`
	Subject string `json:"subject,omitempty"`
	// Ended is set for that of a job which was replaced, while it gets that job's last results.
	Ended bool `json:"ended,omitempty"`
	// Filling is set while a bucket is getting the whole table.
	Filling bool `json:"filling,omitempty"`
	// Backlog counts the messages of the results that it has yet to take, and LagSeconds is the age of the oldest.
	Backlog    uint64  `json:"backlog"`
	LagSeconds float64 `json:"lag_seconds"`
	// LeftOut counts the rows that it could not take, and Cause tells of the last.
	LeftOut int64  `json:"left_out"`
	Cause   string `json:"cause,omitempty"`
}

// Name is for users.
func (o *Output) Name() string { return (&wire.Sink{Bucket: o.Bucket, Subject: o.Subject}).String() }

// Key returns the job's key for it.
func (o *Output) Key() string {
	if o.Bucket != "" {
		return "kv"
	}
	return "subject"
}

// Describe says how far it has come.
func (o *Output) Describe() string {
	switch {
	case o.Filling:
		return fmt.Sprintf("%s is getting the whole table, from %s", o.Name(), hint.Plural(o.Backlog, "message"))
	case o.Backlog > 0:
		return fmt.Sprintf("%s is %s behind, with %s of the results to take", o.Name(), Lag(o.LagSeconds), hint.Plural(o.Backlog, "message"))
	}
	return o.Name() + " is up to date"
}

func (j *Job) readOutputs(ctx context.Context, store broker.Store) error {
	for _, s := range store.Sinks() {
		state, _, err := store.SinkLog(&s).Load(ctx)
		if err != nil {
			return err
		}
		if s.IsDone(state) && (state == nil || state.LeftOut == 0) {
			continue
		}
		if state == nil {
			state = &wire.SinkState{Position: s.After, Filling: s.Table}
		}
		results, err := store.Extent(ctx, store.ResultsStream())
		if err != nil {
			return err
		}
		if s.Ended {
			results.Last = min(results.Last, s.Through)
		}
		backlog, err := store.Backlog(ctx, &results, state.Position, store.Public(">"))
		if err != nil {
			return err
		}
		out := Output{Bucket: s.Bucket, Subject: s.Subject, Ended: s.Ended, Filling: state.Filling, Backlog: backlog.Messages,
			LagSeconds: seconds(backlog.Age), LeftOut: state.LeftOut, Cause: state.Cause}
		j.Outputs = append(j.Outputs, out)
	}
	return nil
}

// laggingOutput returns one whose oldest result has waited for long, or nil.
func (j *Job) laggingOutput() *Output {
	if i := slices.IndexFunc(j.Outputs, func(o Output) bool { return o.LagSeconds >= behindAfter.Seconds() }); i >= 0 {
		return &j.Outputs[i]
	}
	return nil
}

// whyRowsLack returns what Why ends in if outputs have left rows out.
func (j *Job) whyRowsLack() (why string) {
	for _, o := range j.Outputs {
		if o.LeftOut > 0 {
			why += fmt.Sprintf("; %s was not given %s: %s", o.Name(), hint.Plural(o.LeftOut, "row"), o.Cause)
		}
	}
	return why
}
