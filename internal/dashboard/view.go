package dashboard

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/status"
)

// view is all that the page shows. It is for the page alone, and may change with it.
type view struct {
	// At is when the jobs were looked at, in Unix milliseconds.
	At    int64     `json:"at"`
	Error string    `json:"error,omitempty"`
	Jobs  []jobLink `json:"jobs"`
	// Job is the one that was asked for, or with no name the first.
	Job *jobView `json:"job"`
}

type jobLink struct {
	Name  string       `json:"name"`
	State status.State `json:"state"`
}

type jobView struct {
	*status.Job
	ID     string      `json:"id"`
	Stages []stageView `json:"stages"`
	Ranked bool        `json:"ranked"`
	// Updates is set if Rows are the changes of a table.
	Updates bool `json:"updates"`
	// Waits says for each open batch what it waits for.
	Waits []string `json:"waits"`
	latest
}

type stageView struct {
	Steps   []string `json:"steps"`
	Tasks   int      `json:"tasks"`
	Unowned int      `json:"unowned"`
	Records int64    `json:"records"`
}

func (s *Site) serveView(w http.ResponseWriter, r *http.Request) {
	now, name := s.look(), r.URL.Query().Get("job")
	v := view{At: now.at.UnixMilli(), Jobs: []jobLink{}}
	for _, j := range now.jobs {
		v.Jobs = append(v.Jobs, jobLink{j.Name, j.State})
		if j.Name == name || name == "" && v.Job == nil {
			v.Job = newJobView(j)
		}
	}
	if now.err == nil && v.Job != nil && v.Job.State != status.Unknown {
		ctx, cancel := context.WithTimeout(r.Context(), lookTimeout)
		defer cancel()
		v.Job.latest, now.err = s.tails.read(ctx, broker.Store{Conn: now.conn, Deployment: v.Job.Deployment})
	}
	if now.err != nil {
		v.Error = now.err.Error()
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(v) // the page asks again
}

func newJobView(j *status.Job) *jobView {
	v := &jobView{Job: j}
	if j.State == status.Unknown {
		return v
	}
	v.ID, v.Ranked, v.Updates = j.Deployment.ID, j.Outline.Ranked, j.Deployment.Outputs.Updates
	for i := range j.Deployment.Stages + 2 {
		var stage stageView
		if i < len(j.Outline.Steps) {
			stage.Steps = j.Outline.Steps[i]
		}
		for _, t := range j.Stage(i) {
			stage.Tasks, stage.Records = stage.Tasks+1, stage.Records+t.Records
			if t.Node == "" {
				stage.Unowned++
			}
		}
		v.Stages = append(v.Stages, stage)
	}
	for _, batch := range j.OpenBatches {
		v.Waits = append(v.Waits, status.DescribeBatch(&batch))
	}
	return v
}
