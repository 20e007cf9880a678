package wire

import "cmp"

// DefaultInputBytes is a job's InputLimit on a server with plenty of room.
const DefaultInputBytes = 512 << 20

// Deployment is a job as it is stored. All before Ready is fixed when it is deployed.
type Deployment struct {
	Name string `msgpack:"name"`
	// ID is random, so that a stale node cannot touch a later job of the same name.
	ID          string `msgpack:"id"`
	Fingerprint string `msgpack:"fingerprint"`
	// Format is stored as the version of the deployment itself. Only a migration changes it, with the five fields below and Edges.
	Format Format `msgpack:"-"`
	// Files has the job file's text and then its program.
	Files Blob `msgpack:"files"`
	// Assets has the program's as its blocks from FirstAsset on, AssetCount in all.
	Assets     Blob `msgpack:"assets"`
	FirstAsset int  `msgpack:"first_asset"`
	AssetCount int  `msgpack:"asset_count"`
	// Digest is the program's.
	Digest uint64 `msgpack:"digest"`

	// Lanes read the job's own subjects. Each of Sources is one more lane.
	Lanes   int      `msgpack:"lanes"`
	Sources []Source `msgpack:"sources"`
	// Stages counts those between the lanes and the publisher.
	Stages     int   `msgpack:"stages"`
	Edges      Edges `msgpack:"edges"`
	Partitions int   `msgpack:"partitions"`
	Replicas   int   `msgpack:"replicas"`
	// FrameStreams is how many streams share the frames.
	FrameStreams int `msgpack:"frame_streams"`
	// MessageBytes is the most that a frame or a message of results holds.
	MessageBytes int `msgpack:"message_bytes"`
	// InputBytes is read through InputLimit.
	InputBytes int64 `msgpack:"input_bytes"`
	// StreamBytes is the max_bytes of the job's largest streams, where the account demands one. At 0 they have none.
	StreamBytes int64 `msgpack:"stream_bytes"`
	// Shared names the streams on users' subjects that were created for it, which go if it is given up before it runs.
	Shared []string `msgpack:"shared"`
	// ReservesSubjects is set if one of the job's streams lists the subjects of its output, so that no other stream can.
	ReservesSubjects bool `msgpack:"guarded"`
	// Outputs says whether the results update, and where else they go.
	Outputs Outputs `msgpack:"outputs"`

	// Lineage is the ID of the first of the deployments that this one replaces, if it does. They
	// share their input, receipts and results.
	Lineage string `msgpack:"lineage"`
	// MostLanes is the most lanes that any of those had. Their subjects stay open.
	MostLanes int `msgpack:"inlets"`
	// After is where the lanes start in the job's input, and Cuts what they pass over from there.
	After Sequence `msgpack:"after"`
	Cuts  []Cut    `msgpack:"cuts"`
	// Cursor is the lanes' first in the job's input.
	Cursor Cursor `msgpack:"cursor"`
	// Inherited is the checkpoint from which every lane starts.
	Inherited Blob `msgpack:"inherited"`
	// Arrivals is added to an entry's place in the log where rows go by that, so that they follow those of the deployments before.
	Arrivals Sequence `msgpack:"arrivals"`
	// Backfill sums up the files that the live state began with, or is 0.
	Backfill uint64 `msgpack:"backfill"`
	// Published counts the messages of the results stream that are not this deployment's.
	Published Sequence `msgpack:"published"`
	// Retired is a deployment whose streams may be left: the one before, or a Next that was given up.
	Retired *Deployment `msgpack:"retired"`

	// Migration is set while the job's state is being rewritten for its Format. Its tasks do not run then.
	Migration *Migration `msgpack:"migration"`

	// Ready is set once all of the job's streams exist.
	Ready bool `msgpack:"ready"`
	// Failure says why the job has stopped.
	Failure string `msgpack:"failure"`
	// Dropped tells of the last time that the server of `riffle serve` dropped publishes for the job.
	Dropped string `msgpack:"dropped"`
	// Loss says where it lost input, if that is why. LossesAccepted counts the times that it was told to go on past that.
	Loss           Loss `msgpack:"loss"`
	LossesAccepted int  `msgpack:"waivers"`
	// Aborted has the batches that are being failed, and the last that were.
	Aborted Aborts `msgpack:"aborted"`
	// Uncleared has the last empty message, in the results, of each aborted batch whose rejects are yet to be deleted.
	Uncleared []Sequence `msgpack:"uncleared"`
	// Next is to replace this deployment.
	Next *Deployment `msgpack:"next"`
	// Ending tells the lanes to stop where they are, for good. Seal is read through WantedSeal.
	Ending bool  `msgpack:"ending"`
	Seal   *Seal `msgpack:"seal"`
	// Backfilling does so too, for a deployment that is to be replaced by one whose live state begins with some files.
	Backfilling bool `msgpack:"backfilling"`
}

// BackfillGivenUp is the Backfill of a job that has since given up some of the state which its files gave. It matches no files.
const BackfillGivenUp = ^uint64(0)

// Migration is how far the rewriting of a job's state has come.
type Migration struct {
	// Cuts has for each stage of partitions the last entry of the log that it reads with the old keys. It is set first.
	Cuts []Sequence `msgpack:"cuts"`
	// States has what each partition of each stage is to go on from.
	States []Recovery `msgpack:"states"`
	// Void is a sequence of the blobs below which no checkpoint may become one of States, so that those can be deleted.
	Void Sequence `msgpack:"void"`
	// From is the format that the state is in.
	From Format `msgpack:"from"`
}

func (m *Migration) fits(d *Deployment) bool {
	return m == nil || (m.Cuts == nil || len(m.Cuts) == d.Stages) && (m.States == nil || len(m.States) == d.Stages*d.Partitions)
}

// Encode returns the stored form of d.
func (d *Deployment) Encode() []byte { return Marshal(d.Format, d) }

// DecodeDeployment is the inverse of Encode.
func DecodeDeployment(data []byte) (*Deployment, error) {
	d, err := Unmarshal[Deployment](data)
	if err == nil {
		d.Format = Format(data[0])
	}
	return d, err
}

// IsSound reports whether a deployment can be that of a job.
func (d *Deployment) IsSound() bool {
	const maxStages = 1 << 10
	return min(d.Lanes, d.Partitions, d.FrameStreams, d.MessageBytes) > 0 && d.Stages >= 0 && d.Stages <= maxStages &&
		(d.Format < Version || d.Edges.Fit(d.Stages)) && (!d.Ending || d.Next != nil) && d.Migration.fits(d)
}

// Cut says that earlier deployments have read a subject, which may have wildcards, through a sequence.
type Cut struct {
	Subject string   `msgpack:"subject"`
	Through Sequence `msgpack:"through"`
}

// Source is a lane on a stream that is not the job's own.
type Source struct {
	// Input is an index into the plan's inputs.
	Input   int    `msgpack:"input"`
	Stream  string `msgpack:"stream"`
	Subject string `msgpack:"subject"`
	// Asked is the job's subject, if the stream stores that as another.
	Asked string `msgpack:"asked"`
	// Created is when the stream was created, in Unix nanoseconds.
	Created int64 `msgpack:"created"`
	// Cursor is the lane's first. A job may have been stored with none.
	Cursor Cursor `msgpack:"cursor"`
	// After is where the lane starts, and Last the stream's last message when the job was deployed.
	After Sequence `msgpack:"after"`
	Last  Sequence `msgpack:"last"`
	// Table is set if the stream is a bucket, or has the table of another job. Outputs then has those that the lane takes, escaped, unless it takes all.
	Table   bool     `msgpack:"table"`
	Outputs []string `msgpack:"outputs"`
	// Began is where the first of the lanes that it goes on from started. It is nil for one that goes on from none.
	Began *Sequence `msgpack:"began"`
	// Cuts are what the lane passes over.
	Cuts []Cut `msgpack:"cuts"`
}

// Start returns where the lane's job began to read.
func (s *Source) Start() Sequence { return *cmp.Or(s.Began, &s.After) }

// InputLimit returns how many bytes of unread input the job holds before its senders must wait.
// The server sets that much aside.
func (d *Deployment) InputLimit() int64 { return cmp.Or(d.InputBytes, DefaultInputBytes) }

// Publisher returns the task that writes the results.
func (d *Deployment) Publisher() Task { return Task{Stage: d.Stages + 1} }

// Width returns how many tasks a stage has.
func (d *Deployment) Width(stage int) int {
	switch stage {
	case 0:
		return d.Lanes + len(d.Sources)
	case d.Stages + 1:
		return 1
	}
	return d.Partitions
}

// Tasks returns all tasks, stage by stage.
func (d *Deployment) Tasks() []Task {
	var tasks []Task
	for stage := range d.Stages + 2 {
		for index := range d.Width(stage) {
			tasks = append(tasks, Task{stage, index})
		}
	}
	return tasks
}

// Has reports whether t is one of the job's tasks.
func (d *Deployment) Has(t Task) bool {
	return t.Stage >= 0 && t.Stage <= d.Stages+1 && t.Index >= 0 && t.Index < d.Width(t.Stage)
}

// Reader returns the task that a send of the given task is for. A send that names no edge is for no task that the job has.
func (d *Deployment) Reader(from Task, s *Send) Task {
	if s.Cargo != Rows {
		return d.Publisher()
	}
	if from.Stage >= len(d.Edges) || s.Edge < 0 || s.Edge >= len(d.Edges[from.Stage]) {
		return Task{Stage: -1}
	}
	return Task{d.Edges[from.Stage][s.Edge], s.Partition}
}

// Upstream returns the stages whose commits a task past stage 0 reads, in order. The publisher reads
// those of every stage, for their rejects and tallies.
func (d *Deployment) Upstream(reader Task) (stages []int) {
	for stage := range d.Edges {
		if reader == d.Publisher() || d.Edges.Has(stage, reader.Stage) {
			stages = append(stages, stage)
		}
	}
	return stages
}

// Receipt says what a producer sent as one part of a batch, all of which is stored.
type Receipt struct {
	Of     int    `msgpack:"of"`
	Count  uint64 `msgpack:"count"`
	Digest uint64 `msgpack:"digest"`
}
