package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/cespare/xxhash/v2"
	"github.com/spf13/cobra"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/changelog"
	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/wire"
)

// A position is a sequence of the results stream. Three digits before its twelve tell the job from another of its
// name. That makes 15, which JavaScript and spreadsheets keep exactly. Scripts store positions, so this must not change.
const (
	sequencesInPosition = 1_000_000_000_000
	jobsInPosition      = 900
)

// position is a flag's value. It is decimal, where the library would read a number with leading zeros as octal.
type position uint64

func (p *position) String() string { return strconv.FormatUint(uint64(*p), 10) }
func (p *position) Type() string   { return "position" }

func (p *position) Set(s string) error {
	n, err := strconv.ParseUint(s, 10, 64)
	if err != nil {
		return errors.New("it takes a number that --positions has printed, or 0 for the oldest row that is kept")
	}
	*p = position(n)
	return nil
}

// positionFlags are those by which `results` goes on from where it had been.
type positionFlags struct {
	cmd    *cobra.Command
	after  position
	prints bool
}

func addPositionFlags(cmd *cobra.Command) *positionFlags {
	f := &positionFlags{cmd: cmd}
	cmd.Flags().Var(&f.after, "after", "print only what follows this `position`")
	cmd.Flags().BoolVar(&f.prints, "positions", false, "give each row the field _position, which --after takes")
	return f
}

func (f *positionFlags) resumes() bool { return f.cmd.Flags().Changed("after") }

// positions are those of one job.
type positions struct {
	// base is added to a sequence. It is 0 if rows show no position.
	base uint64
	// resumes is set if the user has had rows before, and after is 0 if that is no position to go on from.
	resumes bool
	after   wire.Sequence
}

// in checks the flags against a job. A plain sequence is taken on trust.
func (f *positionFlags) in(ctx context.Context, store broker.Store) (positions, error) {
	own := 100 + xxhash.Sum64String(store.Original().ID)%jobsInPosition
	p := positions{resumes: f.resumes(), after: wire.Sequence(f.after % sequencesInPosition)}
	if f.prints {
		p.base = own * sequencesInPosition
	}
	if job := uint64(f.after / sequencesInPosition); job != 0 && job != own {
		return p, fmt.Errorf("the position %d is of another job, or of one named %s that has been removed", f.after, store.Name)
	}
	if p.after == 0 {
		return p, nil
	}
	extent, err := store.Extent(ctx, store.ResultsStream())
	if err == nil && p.after > extent.Last {
		err = fmt.Errorf("the position %d lies beyond the results of %s, which end at message %d", f.after, store.Name, extent.Last)
	}
	return p, err
}

func (p *positions) areShown() bool { return p.base != 0 }

// showIn gives a job's rows a first field with their position, if that is shown. A folder then keeps their label too, which is no longer first.
func (p *positions) showIn(graph *dataflow.Graph) {
	out := &graph.Output
	if p.areShown() {
		out.Columns, out.Labelled = changelog.ColumnsWith(changelog.PositionField, out.Columns), false
	}
}

func (p *positions) of(sequence wire.Sequence) uint64 { return p.base + uint64(sequence) }
