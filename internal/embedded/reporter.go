package embedded

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/riffle/riffle/internal/broker"
)

const (
	// noteEvery is how often drops that go on are noted. Each note makes the job's nodes load it anew.
	noteEvery = time.Minute
	// reportFor bounds the requests of one report, as a stream that cannot be written to does not answer.
	reportFor = time.Second
)

// reporter puts the server's troubles into the status of the jobs. It is for one goroutine.
type reporter struct {
	conn *broker.Conn
	log  *slog.Logger
	// jobs are by deployment, as of the last report that could list them.
	jobs map[string]*jobReport
}

type jobReport struct {
	store     broker.Store
	complaint broker.Complaint
	// unstored is a note of drops that the job does not have yet, and noted when the last was made.
	unstored string
	noted    time.Time
}

func newReporter(conn *broker.Conn, log *slog.Logger) *reporter {
	return &reporter{conn: conn, log: log}
}

// report tells all jobs of the server's trouble, and of drops those jobs that were sent plain publishes for a refusing stream.
func (r *reporter) report(ctx context.Context, trouble string, refusals map[string]refusal, subjects []string) {
	ctx, cancel := context.WithTimeout(ctx, reportFor)
	defer cancel()
	if trouble != "" || len(subjects) > 0 {
		r.listJobs(ctx)
	}
	for _, job := range r.jobs {
		if trouble != "" {
			job.complaint.Make(job.store, trouble)
		}
		for _, stream := range job.store.StreamsFedBy(subjects) {
			refused := cmp.Or(refusals[stream], refusals[everyStream])
			if refused.cause != "" && time.Since(job.noted) >= noteEvery {
				job.noted, job.unstored = time.Now(), describeDrop(job.store, stream, refused)
				r.log.Error(job.unstored, "job", job.store.Name)
			}
		}
	}
	for _, job := range r.jobs {
		if job.unstored == "" || trouble != "" {
			continue
		}
		if job.store.NoteDropped(ctx, job.unstored) == nil {
			job.unstored = ""
		}
	}
}

func describeDrop(job broker.Store, stream string, r refusal) string {
	cause := fmt.Sprintf("the stream %s refused messages (%s)", stream, r.cause)
	if stream == job.InputStream() && strings.HasPrefix(r.cause, "maximum bytes") {
		cause = "the job's input was full"
	}
	return fmt.Sprintf("at %s %s, and publishes that asked for no ack and did not fit were dropped", r.at.UTC().Format(time.RFC3339), cause)
}

// listJobs keeps the jobs that it knows if it cannot list them.
func (r *reporter) listJobs(ctx context.Context) {
	stores, err := r.conn.LoadableJobs(ctx)
	if err != nil {
		return
	}
	jobs := map[string]*jobReport{}
	for _, store := range stores {
		jobs[store.ID] = cmp.Or(r.jobs[store.ID], &jobReport{store: store, complaint: broker.Complaint{Foremost: true}})
	}
	r.jobs = jobs
}
