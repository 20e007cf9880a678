package dashboard

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/dashboard/results"
	"github.com/riffle/riffle/internal/wire"
)

// The panels of the page that show what a job's results stream holds each have a route, so that a slow one holds up no other.

func livePanel(r *http.Request, job *results.Job) (*results.Live, error) {
	return job.Live(r.Context(), results.Query{Group: r.FormValue("group"), Measure: r.FormValue("measure"), Order: r.FormValue("order"),
		Until: wire.Sequence(countIn(r, "until")), Offset: countIn(r, "offset")})
}

func batchPanel(r *http.Request, job *results.Job) (*results.Batch, error) {
	return job.Batch(r.Context(), wire.BatchID(r.FormValue("batch")), countIn(r, "offset"))
}

func batchesPanel(r *http.Request, job *results.Job) (*results.Batches, error) {
	return job.Batches(r.Context(), countIn(r, "offset"))
}

func rejectsPanel(r *http.Request, job *results.Job) (*results.List[results.Reject], error) {
	return job.Rejects(r.Context(), r.FormValue("kind"), countIn(r, "offset"))
}

// countIn takes a parameter that is no count for 0.
func countIn(r *http.Request, name string) int {
	n, _ := strconv.Atoi(r.FormValue(name))
	return max(n, 0)
}

// servePanel answers null for what is still being read.
func servePanel[V any](s *Site, panel func(*http.Request, *results.Job) (*V, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var view *V
		_, job, err := s.resultsOf(r)
		if err == nil {
			view, err = panel(r, job)
		}
		if err != nil {
			http.Error(w, err.Error(), codeOf(err))
			return
		}
		sendJSON(w, view)
	}
}

// resultsOf returns those of the job that a request names.
func (s *Site) resultsOf(r *http.Request) (broker.Store, *results.Job, error) {
	now, name := s.promptLook(), r.FormValue("job")
	if now.at.IsZero() {
		now = s.look()
	}
	j := now.job(name)
	switch {
	case now.err != nil:
		return broker.Store{}, nil, now.err
	case j == nil:
		return broker.Store{}, nil, fmt.Errorf("%w as %.80q", broker.ErrNoJob, name)
	case j.Deployment == nil:
		return broker.Store{}, nil, errors.New(j.Why)
	}
	store := broker.Store{Conn: now.conn, Deployment: j.Deployment}
	job, err := s.results.Job(r.Context(), store)
	return store, job, err
}

func codeOf(err error) int {
	if errors.Is(err, broker.ErrNoJob) || errors.Is(err, results.ErrNotFound) {
		return http.StatusNotFound
	}
	return http.StatusServiceUnavailable
}
