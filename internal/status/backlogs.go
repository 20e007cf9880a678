package status

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/migrate"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

func (j *Job) readBacklogs(ctx context.Context, store broker.Store) error {
	input, err := store.Extent(ctx, store.InputStream())
	if err != nil {
		return err
	}
	j.InputBytes, j.now = input.Bytes, input.Now
	lanes := j.Stage(0)
	for i := range lanes {
		t := &lanes[i]
		var backlog broker.Backlog
		if i < store.Lanes {
			backlog, err = store.Backlog(ctx, &input, t.last.Position, store.LaneFilter(i)...)
		} else {
			backlog, err = sourceBacklog(ctx, store, &store.Sources[i-store.Lanes], t.last.Lane.Source)
		}
		if err != nil {
			return err
		}
		t.Backlog, t.LagSeconds = backlog.Messages, seconds(backlog.Age)
		j.noteSenders(t, input.Now)
	}
	return nil
}

// crowdedFor is well above the longest pause between a sender's heartbeats.
const crowdedFor = 2 * time.Minute

func (j *Job) noteSenders(lane *Task, now record.Instant) {
	if j.Outline.needsWatermark && now < lane.last.Lane.Clock.Crowded+record.Instant(crowdedFor) {
		j.CrowdedLanes = append(j.CrowdedLanes, lane.ID.Index)
	}
	for _, s := range lane.last.Lane.Clock.Senders {
		if !s.Gone && j.Outline.needsWatermark {
			j.Senders = append(j.Senders, Sender{Name: s.Name, Lane: lane.ID.Index, WaitedFor: s.Overdue, HoldSeconds: s.Hold.Seconds(),
				SilentSeconds: time.Duration(max(now-s.Heard, 0)).Round(time.Millisecond).Seconds(), Until: s.Until.UTC()})
		}
	}
}

// sourceBacklog finds none in a stream that is gone. The lane then stops the job, and says why.
func sourceBacklog(ctx context.Context, store broker.Store, source *wire.Source, after wire.Sequence) (broker.Backlog, error) {
	extent, err := store.Extent(ctx, source.Stream)
	if errors.Is(err, broker.ErrNoStream) {
		return broker.Backlog{}, nil
	} else if err != nil {
		return broker.Backlog{}, err
	}
	return store.Backlog(ctx, &extent, after, source.Subject)
}

// readReaderBacklogs counts the commits that partitions and the publisher have yet to read. It needs the leases.
func (j *Job) readReaderBacklogs(ctx context.Context, store broker.Store) error {
	store = migrate.View(store)
	log, err := store.Extent(ctx, store.LogStream())
	if err != nil {
		return err
	}
	// Most partitions of a stage stand at one place.
	type place struct {
		stage    int
		position wire.Sequence
	}
	found := map[place]broker.Backlog{}
	for i := store.Width(0); i < len(j.Tasks); i++ {
		t := &j.Tasks[i]
		var commits, most uint64
		var age time.Duration
		for _, stage := range store.Upstream(t.ID) {
			at, unread := place{stage, t.reading.Position}, false
			for _, sender := range j.Stage(stage) {
				commits, unread = commits+sender.last.Number, unread || sender.sequence > at.position
			}
			if _, known := found[at]; unread && !known {
				if found[at], err = store.Backlog(ctx, &log, at.position, store.Private(fmt.Sprintf("commit.%d.*", stage))); err != nil {
					return err
				}
			}
			most, age = most+found[at].Messages, max(age, found[at].Age)
		}
		// The log cannot count by subject, and a commit of an older release does not say how many it has taken.
		t.Backlog = min(commits-min(t.reading.Commits, commits), most)
		switch {
		// A task that has only just been taken up has yet to say how far it is. A partition's last commit may be far behind that.
		case t.Node != "" && !t.reported && t != j.publisher():
			t.Backlog = 0
		case t.Backlog > 0 && (t.Node == "" || t.reported):
			t.LagSeconds = seconds(age)
		}
	}
	return j.readWaitingRows(ctx, store)
}

// readWaitingRows counts the live rows that the publisher has yet to store. While it has read all commits, rows
// wait for a watermark and not for it. Where results update, rows and changes do not correspond.
func (j *Job) readWaitingRows(ctx context.Context, store broker.Store) error {
	publisher := j.publisher()
	if publisher.Backlog == 0 || store.Outputs.Updates {
		return nil
	}
	results, err := store.Extent(ctx, store.ResultsStream())
	if err != nil {
		return err
	}
	account := cmp.Or(publisher.last.Account, &wire.Account{Published: store.Published})
	// The publisher does not commit in the middle of a window's rows, so the stream tells how far it is with those.
	rows := -account.Rows - int64(results.Last-min(account.Published, results.Last))
	for _, t := range j.Tasks {
		rows += t.live.Results
	}
	j.WaitingRows = uint64(max(rows, 0))
	return nil
}

func seconds(d time.Duration) float64 { return float64(d.Milliseconds()) / 1000 }

// Count spells a number of things.
func Count(n uint64, noun string) string { return english.Plural(int(n), noun, "") }

// Lag spells a lag.
func Lag(seconds float64) string {
	lag := time.Duration(seconds * float64(time.Second))
	if lag >= behindAfter {
		return lag.Round(time.Second).String()
	}
	return fmt.Sprintf("%.1fs", seconds)
}

// slowest returns the task of a stage that lags most.
func (j *Job) slowest(stage int) Task {
	return slices.MaxFunc(j.Stage(stage), func(a, b Task) int {
		return cmp.Or(cmp.Compare(a.LagSeconds, b.LagSeconds), cmp.Compare(a.Backlog, b.Backlog))
	})
}

// describeBacklog says how far the slowest task of a stage is behind.
func (j *Job) describeBacklog(stage int) string {
	t := j.slowest(stage)
	work := Count(t.Backlog, "commit") + " to read"
	if t.IsLane() {
		work = Count(t.Backlog, "message") + " to read"
	} else if t.ID == j.Deployment.Publisher() && j.WaitingRows > 0 {
		work = Count(j.WaitingRows, "live row") + " to publish"
	}
	return fmt.Sprintf("%s is %s behind, with %s", t.Task, Lag(t.LagSeconds), work)
}
