package dashboard

import (
	"encoding/json"
	"net/http"

	"github.com/riffle/riffle/internal/status"
	"github.com/riffle/riffle/internal/wire"
)

// view is the state of all jobs. Like the panels it is for the page alone, and may change with it.
type view struct {
	// At is when the jobs were looked at, in Unix milliseconds. It is 0 while a first look is slow to end.
	At    int64        `json:"at"`
	Error string       `json:"error,omitempty"`
	Jobs  []jobSummary `json:"jobs"`
	// Job is the one that was asked for, if it is deployed.
	Job *jobView `json:"job"`
}

// jobSummary is a job's line in the overview, and all that its charts need.
type jobSummary struct {
	Name string `json:"name"`
	// ID is that of its deployment.
	ID         string       `json:"id"`
	State      status.State `json:"state"`
	Why        string       `json:"why"`
	LagSeconds float64      `json:"lag_seconds"`
	Totals     wire.Totals  `json:"totals"`
	// Records has each stage's.
	Records []int64 `json:"records"`
}

type jobView struct {
	*status.Job
	ID string `json:"id"`
	// Waits says for each open batch what it waits for.
	Waits []string `json:"waits"`
}

func (s *Site) serveView(w http.ResponseWriter, r *http.Request) {
	now, v := s.promptLook(), view{Jobs: []jobSummary{}}
	if !now.at.IsZero() {
		v.At = now.at.UnixMilli()
	}
	if now.err != nil {
		v.Error = now.err.Error()
	}
	for _, j := range now.jobs {
		v.Jobs = append(v.Jobs, summaryOf(j))
	}
	if j := now.job(r.FormValue("job")); j != nil {
		v.Job = &jobView{Job: j, ID: idOf(j)}
		for _, batch := range j.OpenBatches {
			v.Job.Waits = append(v.Job.Waits, status.DescribeBatch(&batch))
		}
	}
	sendJSON(w, &v)
}

func summaryOf(j *status.Job) jobSummary {
	s := jobSummary{Name: j.Name, ID: idOf(j), State: j.State, Why: j.Why, LagSeconds: j.LagSeconds, Totals: j.Totals, Records: []int64{}}
	for _, stage := range j.Stages {
		s.Records = append(s.Records, stage.Records)
	}
	return s
}

func idOf(j *status.Job) string {
	if j.Deployment == nil {
		return ""
	}
	return j.Deployment.ID
}

func sendJSON[V any](w http.ResponseWriter, view *V) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(view) // the page asks again
}
