package wire

import (
	"math"
	"slices"
	"time"
)

// atCut stands for a deployment's own Published, which is not known until it takes over.
const atCut Sequence = math.MaxUint64

// Outputs says what becomes of a deployment's results, for those who do not load its program.
type Outputs struct {
	// Updates is set if live results are a table. TableAfter is read through TableStart.
	Updates    bool          `msgpack:"updates"`
	TableAfter Sequence      `msgpack:"table_after"`
	Keep       time.Duration `msgpack:"keep"`
	// Series is the ID of the first deployment whose results are numbered as these are.
	Series string `msgpack:"series"`
	// Sinks is read through the deployment's method.
	Sinks []Sink `msgpack:"sinks"`
}

// Sink is a bucket or a subject that follows the results. It stays the same through the replaces that do not change it.
type Sink struct {
	// ID names its SinkState.
	ID string `msgpack:"id"`
	// It has a Bucket or a Subject, which is as ParseSubjectTemplate reads it.
	Bucket  string `msgpack:"bucket"`
	Subject string `msgpack:"subject"`
	// Table is set if the bucket keeps a table. Otherwise Key has the fields that rows are put under.
	Table bool     `msgpack:"table"`
	Key   []string `msgpack:"key"`
	// PieceBytes is the most that one message on the subject holds.
	PieceBytes int `msgpack:"piece_bytes"`
	// It takes the results after After. One that a replace has Ended takes none past Through.
	After   Sequence `msgpack:"after"`
	Ended   bool     `msgpack:"ended"`
	Through Sequence `msgpack:"through"`
}

// String names it for users.
func (s *Sink) String() string {
	if s.Bucket != "" {
		return "the bucket " + s.Bucket
	}
	return "the subject " + s.Subject
}

func (s *Sink) sameAs(other *Sink) bool {
	return s.Bucket == other.Bucket && s.Subject == other.Subject && s.Table == other.Table && slices.Equal(s.Key, other.Key)
}

// SinkState is what a sink commits.
type SinkState struct {
	// Position is the result through which all is delivered.
	Position Sequence `msgpack:"position"`
	// Filling is set while a bucket is getting the whole table, whose snapshot follows Position.
	Filling bool `msgpack:"filling"`
	// Targets has the streams that it writes to. What follows Position is in none of them at or before its Last.
	Targets []SinkTarget `msgpack:"targets"`
	// LeftOut counts the rows that could not be delivered, and Cause tells of the last.
	LeftOut int64  `msgpack:"left_out"`
	Cause   string `msgpack:"cause"`
}

// SinkTarget is a bucket's stream, or one on a sink's subject, at some moment.
type SinkTarget struct {
	Stream string `msgpack:"stream"`
	// Created is in Unix nanoseconds.
	Created int64    `msgpack:"created"`
	Last    Sequence `msgpack:"last"`
	// Messages is how many a bucket holds.
	Messages uint64 `msgpack:"messages"`
	// MessageBytes is the size of the largest message that it takes, with its headers.
	MessageBytes int `msgpack:"message_bytes"`
}

// Encode returns the stored form of s.
func (s *SinkState) Encode(format Format) []byte { return Marshal(format, s) }

// DecodeSinkState is the inverse of Encode.
func DecodeSinkState(data []byte) (*SinkState, error) { return Unmarshal[SinkState](data) }

// IsDone reports whether a sink has nothing left to deliver, ever.
func (s *Sink) IsDone(state *SinkState) bool {
	return s.Ended && (s.After >= s.Through && !s.Table || state != nil && !state.Filling && state.Position >= s.Through)
}

func (d *Deployment) resolve(s Sequence) Sequence {
	if s == atCut {
		return d.Published
	}
	return s
}

// TableStart returns the sequence after which the results stream has the table of an updating job. A table before that has ended.
func (d *Deployment) TableStart() Sequence { return d.resolve(d.Outputs.TableAfter) }

// Sinks returns the job's sinks, and those of earlier deployments that may have results left to deliver.
func (d *Deployment) Sinks() []Sink {
	sinks := slices.Clone(d.Outputs.Sinks)
	for i := range sinks {
		sinks[i].After, sinks[i].Through = d.resolve(sinks[i].After), d.resolve(sinks[i].Through)
	}
	return sinks
}

// TrimsResults reports whether nodes delete old results. The stream's own max_age could take a table's rows, or those that a sink has yet to deliver.
func (d *Deployment) TrimsResults() bool {
	return d.Outputs.Updates || slices.ContainsFunc(d.Outputs.Sinks, func(s Sink) bool { return !s.Ended })
}

// SetOutputs gives a new deployment its outputs, which start with its own results.
func (d *Deployment) SetOutputs(updates bool, keep time.Duration, sinks ...Sink) {
	d.Outputs = Outputs{Updates: updates, TableAfter: atCut, Keep: keep, Series: d.ID}
	for _, s := range sinks {
		s.ID, s.After = d.ID+"-subject", atCut
		if s.Bucket != "" {
			s.ID = d.ID + "-kv"
		}
		d.Outputs.Sinks = append(d.Outputs.Sinks, s)
	}
}

// InheritOutputs follows SetOutputs for a deployment that replaces old. The table and the sinks that both have go on.
// The other sinks in unfinished, which are old's, end at the cut.
func (d *Deployment) InheritOutputs(old *Deployment, unfinished []Sink) {
	out := &d.Outputs
	if old.Outputs.Series != "" {
		out.Series = old.Outputs.Series
	}
	if old.Outputs.Updates {
		out.TableAfter = old.TableStart()
	}
	own := len(out.Sinks)
	for _, s := range unfinished {
		same := slices.IndexFunc(out.Sinks[:own], func(other Sink) bool { return other.sameAs(&s) })
		switch {
		case same >= 0 && !s.Ended:
			out.Sinks[same] = s
		// A table is all that its job keeps in a bucket.
		case slices.ContainsFunc(out.Sinks[:own], func(other Sink) bool { return other.Table && other.Bucket == s.Bucket }):
		case s.Ended:
			out.Sinks = append(out.Sinks, s)
		default:
			s.Ended, s.Through = true, atCut
			out.Sinks = append(out.Sinks, s)
		}
	}
}

// SinkStream returns the stream of the sinks' states. Only a job that has had a sink has one.
func (d *Deployment) SinkStream() string { return d.Original().stream("sinks") }

// SinkSubject returns the subject of a sink's states, for an ID that may be a wildcard.
func (d *Deployment) SinkSubject(id string) string { return d.Original().Private("sink." + id) }
