package dashboard

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/riffle/riffle/internal/status"
)

func (s *Site) metrics() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{s}, collectors.NewProcessCollector(collectors.ProcessCollectorOpts{Namespace: "riffle"}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
}

// collector reads its metrics from the status, so they are the same on every node and outlast any.
type collector struct{ site *Site }

// Describe says nothing, which lets Collect send what it likes.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	now, node := c.site.look(), series{out: out}
	node.with("version", c.site.options.Version).gauge("build_info", 1, "Always 1.")
	node.gauge("node_ready", oneIf(c.site.options.Ready()), "Whether /readyz succeeds.")
	unknown := func(j *status.Job) bool { return j.State == status.Unknown }
	node.gauge("status_up", oneIf(now.err == nil && !slices.ContainsFunc(now.jobs, unknown)), "Whether all jobs could be read from NATS.")
	for _, j := range now.jobs {
		// Prometheus keeps the label `job` for itself.
		job := node.with("job_name", j.Name)
		if !unknown(j) {
			job.sendJob(j)
			job.sendTasks(j)
			job.sendStages(j)
			job.sendCounters(j.Live.Counters)
		}
	}
}

// series sends metrics with some labels.
type series struct {
	out           chan<- prometheus.Metric
	names, values []string
}

func (s series) with(name, value string) series {
	return series{s.out, append(slices.Clip(s.names), name), append(slices.Clip(s.values), value)}
}

func (s series) send(name string, kind prometheus.ValueType, value float64, help string) {
	description := prometheus.NewDesc("riffle_"+name, help, s.names, nil)
	metric, err := prometheus.NewConstMetric(description, kind, value, s.values...)
	if err != nil {
		metric = prometheus.NewInvalidMetric(description, err)
	}
	s.out <- metric
}

func (s series) gauge(name string, value float64, help string) {
	s.send(name, prometheus.GaugeValue, value, help)
}

func (s series) counter(name string, value int64, help string) {
	s.send(name+"_total", prometheus.CounterValue, float64(value), help)
}

func oneIf(is bool) float64 {
	if is {
		return 1
	}
	return 0
}

func (s series) sendJob(j *status.Job) {
	s.gauge("job_failed", oneIf(j.State == status.Failed), "Whether the job has stopped.")
	s.gauge("job_held_up", oneIf(j.Trouble != ""), "Whether storage is full, or some task keeps failing.")
	s.counter("records_read", j.Totals.Read, "Records read, live or in batches, with the rejected and the late.")
	s.counter("records_rejected", j.Totals.Rejected, "Records and rows rejected.")
	s.counter("records_late", j.Totals.Late, "Live records that came after their window had closed.")
	if j.Late != nil && j.Late.All != nil {
		s.gauge("late_delay_needed_seconds", j.Late.All.Seconds, "The delay that would have caught the late records.")
	}
	s.gauge("job_lag_seconds", j.LagSeconds, "The longest lag of any stage or output.")
	s.gauge("nodes_departed", float64(len(j.Departed)), "Nodes that have lately gone with tasks of the job, up to 8.")
	s.counter("input_gaps", int64(j.Gaps), "Places where lanes have gone past lost input.")
	s.counter("results", j.Totals.Results, "Rows that have come out of the last step.")
	s.gauge("open_batches", float64(len(j.OpenBatches)), "Batches that have not ended, up to 20.")
	s.gauge("state_bytes", float64(j.StateBytes), "The size of the tasks' last checkpoints.")
	for _, held := range j.Held {
		step := s.with("stage", strconv.Itoa(held.Stage))
		step.gauge("held_keys", float64(held.Keys), "The keys that a step remembers.")
		step.gauge("held_bytes", float64(held.Bytes), "What it keeps for them.")
	}
	for _, out := range j.Outputs {
		if !out.Ended {
			output := s.with("output", out.Key())
			output.gauge("output_lag_seconds", out.LagSeconds, "The age of the oldest result that a bucket or a subject has yet to take.")
			output.gauge("output_left_out", float64(out.LeftOut), "Rows that it could not take.")
		}
	}
	s.gauge("working_bytes", float64(j.WorkingBytes), "All that the job stores besides its results.")
	s.gauge("input_bytes", float64(j.InputBytes), "What the stream of the job's own subjects holds.")
	s.gauge("input_limit_bytes", float64(j.Deployment.InputLimit()), "How much that stream holds before senders must wait.")
}

func (s series) sendTasks(j *status.Job) {
	lanes := j.Stage(0)
	for role, tasks := range map[string][]status.Task{"map": lanes, "reduce": j.Tasks[len(lanes):]} {
		var unowned float64
		for _, t := range tasks {
			unowned += oneIf(t.Node == "")
		}
		s.with("role", role).gauge("tasks", float64(len(tasks)), "The job's tasks.")
		s.with("role", role).gauge("tasks_unowned", unowned, "Tasks that no node is working on.")
	}
	for i, t := range lanes {
		lane := s.with("lane", strconv.Itoa(i))
		lane.counter("lane_records", t.Records, "Records that the lane has read.")
		lane.gauge("lane_backlog_messages", float64(t.Backlog), "Messages that the lane has not committed.")
		lane.gauge("lane_lag_seconds", t.LagSeconds, "The age of the oldest of those.")
		lane.gauge("lane_idle", oneIf(t.Idle), "Whether the lane is idle, and so holds no window open.")
		if t.Watermark != nil {
			lane.gauge("lane_watermark_timestamp_seconds", float64(t.Watermark.UnixMilli())/1000, "The lane's watermark.")
		}
	}
}

func (s series) sendStages(j *status.Job) {
	for _, stage := range j.Stages {
		if stage.Kind != status.OutputStage {
			s.with("stage", strconv.Itoa(stage.Number)).gauge("stage_lag_seconds", stage.LagSeconds, "The age of the oldest thing that a stage has yet to read.")
		}
	}
	s.gauge("publisher_backlog_rows", float64(j.WaitingRows), "Live rows that wait for the publisher.")
}

// sendCounters needs no bound of its own: a job reports at most 64 KiB of counters.
func (s series) sendCounters(counters json.RawMessage) {
	var all map[string]json.RawMessage
	_ = json.Unmarshal(counters, &all) // a publisher wrote it
	for name, stored := range all {
		var trues int64
		var counts map[string]int64
		if json.Unmarshal(stored, &trues) == nil {
			counts = map[string]int64{"true": trues}
		} else if json.Unmarshal(stored, &counts) != nil {
			continue
		}
		for value, count := range counts {
			s.with("counter", name).with("value", value).counter("counted", count, "The job's `counters`, over its live traffic.")
		}
	}
}
