package status

import (
	"slices"

	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/windows"
)

// route is the stages that rows go through, from one that the lanes send them to.
type route struct {
	stages []int
	// windows are those whose ends the rows wait for, in order, and lag is how long joins hold the rows back besides.
	windows []*windows.Scheme
	lag     record.Instant
}

// routes returns those on which live rows may be waiting.
func (j *Job) routes() (routes []route) {
	lanes := j.intakeOf(0)
	for first := 1; first < len(j.edges); first++ {
		if !j.edges.Has(0, first) || !j.mayHaveFed(&lanes, first) {
			continue
		}
		var r route
		var waits bool
		lags := map[int]record.Instant{first: 0}
		for from := first; from < len(j.edges); from++ {
			lag, reached := lags[from]
			if !reached {
				continue
			}
			stage := &j.Outline.stages[from]
			r.stages, waits = append(r.stages, from), waits || stage.waitsFor != ""
			if stage.scheme != nil {
				r.windows = append(r.windows, stage.scheme)
			}
			for _, to := range j.edges[from] {
				lags[to] = max(lags[to], ops.Shifted(lag, stage.lag))
			}
		}
		if waits {
			r.lag = lags[len(j.edges)]
			routes = append(routes, r)
		}
	}
	return routes
}

// mayHaveFed is false if the lanes are known to have sent a stage no live row.
func (j *Job) mayHaveFed(lanes *intake, stage int) bool {
	for i, branch := range j.Outline.stages[0].branches {
		if branch.sendsTo(stage) && (j.inherits() || !lanes.sent || lanes.chains[i].Sent) {
			return true
		}
	}
	return false
}

// inherits reports whether the job may have begun with rows that it has not had as live records.
func (j *Job) inherits() bool { return j.Deployment.Lineage != "" || j.Deployment.Backfill != 0 }

func (b Branch) sendsTo(stage int) bool {
	return b.To == stage || slices.ContainsFunc(b.Branches, func(next Branch) bool { return next.sendsTo(stage) })
}

// closing returns the lowest watermark at which a row that comes of a record of some time can reach the publisher by a route,
// given when a scheme of windows releases a time.
func (j *Job) closing(r *route, t record.Instant, release func(*windows.Scheme, record.Instant) record.Instant) record.Instant {
	due := slices.Repeat([]record.Instant{record.Latest}, len(j.edges)+1)
	due[r.stages[0]] = ops.Shifted(t, 1)
	for _, from := range r.stages {
		if scheme := j.Outline.stages[from].scheme; scheme != nil && scheme.Fits(due[from]) && !j.readsOnly(r, from, scheme) {
			due[from] = release(scheme, due[from]-1)
		}
		for _, to := range j.edges[from] {
			due[to] = min(due[to], due[from])
		}
	}
	return ops.Shifted(due[len(j.edges)], r.lag)
}

// firstClosing returns the lowest watermark at which any route releases a row of a record of some time.
func (j *Job) firstClosing(routes []route, t record.Instant) record.Instant {
	first := record.Latest
	for _, r := range routes {
		first = min(first, j.closing(&r, t, firstEnd))
	}
	return first
}

// readsOnly reports whether a route's rows come to a stage in the same windows already, so that it holds them no longer.
func (j *Job) readsOnly(r *route, stage int, scheme *windows.Scheme) bool {
	return stage != r.stages[0] && !slices.ContainsFunc(r.stages, func(from int) bool {
		return j.edges.Has(from, stage) && j.Outline.stages[from].scheme != scheme
	})
}
