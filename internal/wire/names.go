package wire

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// The key-value buckets that all jobs share.
const (
	JobsBucket  = "riffle_jobs"
	NodesBucket = "riffle_nodes"
)

// DefaultOutput names the one output of a job with no `partition` or `bin`.
const DefaultOutput = "all"

// MaxNameBytes is the length of the longest name that ValidName accepts.
const MaxNameBytes = 64

// NameRule says in words what ValidName accepts.
const NameRule = "1 to 64 letters, digits, _ or -"

var validName = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

// ValidName reports whether s may name a job, a batch or an input.
func ValidName(s string) bool { return len(s) <= MaxNameBytes && validName.MatchString(s) }

// Public returns the subject that users know by the given last tokens.
func (d *Deployment) Public(tokens string) string { return "riffle." + d.Name + "." + tokens }

// Private returns a subject that only this deployment uses.
func (d *Deployment) Private(tokens string) string { return "_riffle." + d.ID + "." + tokens }

// LaneSubject returns the subject of one of the job's own lanes.
func (d *Deployment) LaneSubject(lane int) string { return d.Public("in." + strconv.Itoa(lane)) }

// InletOf is the inverse of LaneSubject. It is 0 for the subject that names no lane.
func InletOf(subject string) int {
	lane, _ := strconv.Atoi(subject[strings.LastIndexByte(subject, '.')+1:])
	return lane
}

// EndSubject returns the subject of markers.
func (d *Deployment) EndSubject() string { return d.Public("end") }

// IsEndSubject reports whether a subject of the job's input is that of markers.
func (d *Deployment) IsEndSubject(subject string) bool { return strings.HasSuffix(subject, ".end") }

// LaneFilter returns the subjects of the job's input that a lane reads, that of markers first.
// The subjects of lanes that the job no longer has are dealt to those that it has.
func (d *Deployment) LaneFilter(lane int) []string {
	filter := []string{d.EndSubject()}
	for inlet := lane; lane < d.Lanes && inlet < max(d.Lanes, d.MostLanes); inlet += d.Lanes {
		filter = append(filter, d.LaneSubject(inlet))
	}
	if lane == 0 {
		filter = append(filter, d.Public("in"))
	}
	return filter
}

// Original returns the first of the deployments that have replaced each other up to this one, as far as names need it.
func (d *Deployment) Original() *Deployment {
	return &Deployment{Name: d.Name, ID: cmp.Or(d.Lineage, d.ID)}
}

// CommitSubject returns the subject of a task's commits.
func (d *Deployment) CommitSubject(t Task) string { return d.Private("commit." + t.String()) }

// LogFilter returns the commits that a task past stage 0 reads.
func (d *Deployment) LogFilter(t Task) (filter []string) {
	if t == d.Publisher() {
		return []string{d.Private("commit.>")}
	}
	for _, stage := range d.Upstream(t) {
		filter = append(filter, d.Private(fmt.Sprintf("commit.%d.*", stage)))
	}
	return filter
}

// FrameStreamOf returns the number of the stream that holds a task's frames.
func (d *Deployment) FrameStreamOf(reader Task) int {
	return (reader.Stage + reader.Index) % d.FrameStreams
}

// FrameSubject returns the subject of one task's frames for another. It is keyed by the reader's stage and partition.
func (d *Deployment) FrameSubject(from, to Task) string {
	return d.Private(fmt.Sprintf("frames.%d.%s.%s", d.FrameStreamOf(to), to, from))
}

// ResultsStream returns the stream of results, summaries and rejects.
func (d *Deployment) ResultsStream() string { return "riffle_" + d.Name + "_results" }

// JobOfResults is the inverse of ResultsStream.
func JobOfResults(stream string) (name string, found bool) {
	name, starts := strings.CutPrefix(stream, "riffle_")
	name, ends := strings.CutSuffix(name, "_results")
	return name, starts && ends && name != ""
}

// HoldsResults reports whether a stream is that of some job's results.
func HoldsResults(stream string) bool {
	_, found := JobOfResults(stream)
	return found
}

// InputStream returns the stream of the job's own subjects.
func (d *Deployment) InputStream() string { return d.Original().stream("input") }

// LogStream returns the commit log.
func (d *Deployment) LogStream() string { return d.stream("commits") }

// FrameStream returns the stream of frames with the given number.
func (d *Deployment) FrameStream(n int) string { return d.stream("frames" + strconv.Itoa(n)) }

// BlobStream returns the stream of checkpoints and of the job's files.
func (d *Deployment) BlobStream() string { return d.stream("blobs") }

// ReceiptStream returns the stream of producers' receipts.
func (d *Deployment) ReceiptStream() string { return d.Original().stream("receipts") }

// ProbeStream returns the empty stream with which a deploy tries the server's limits.
func (d *Deployment) ProbeStream() string { return d.stream("trial") }

// ProbeSubject returns the subject of that stream for the job's deployment of the given ID, which may be a wildcard.
func (d *Deployment) ProbeSubject(id string) string { return "_riffle." + id + ".trial." + d.Name }

func (d *Deployment) stream(kind string) string { return "riffle_" + d.Name + "_" + d.ID + "_" + kind }
