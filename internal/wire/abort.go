package wire

import "slices"

// Abort is the decision to fail a batch. It is kept with the deployment, where it takes effect
// however much input waits ahead of a marker.
type Abort struct {
	Batch BatchID `msgpack:"batch" json:"batch"`
	Cause string  `msgpack:"cause" json:"cause"`
	// The entry of the commit log that ends the batch lies past After, and not past Through. That is
	// 0 until the batch has its summary, whose sequence in the results is Summary.
	After   Sequence `msgpack:"after" json:"-"`
	Through Sequence `msgpack:"through" json:"-"`
	Summary Sequence `msgpack:"summary" json:"-"`
}

// Covers reports whether what an entry of the log says of a batch is of the aborted one, and not of a later one of its ID.
func (a Abort) Covers(batch BatchID, entry Sequence) bool {
	return a.Batch == batch && (a.Through == 0 || entry <= a.Through)
}

// EndsBatch reports whether r is a summary, or the last piece of one.
func (r *Result) EndsBatch() bool { return r.Kind == ResultDone && r.Piece.Number == r.Piece.Of }

// Aborts are a deployment's, oldest first.
type Aborts []Abort

// Pending returns those whose batches have no summary yet.
func (as Aborts) Pending() Aborts {
	return slices.DeleteFunc(slices.Clone(as), func(a Abort) bool { return a.Through != 0 })
}

// Cause returns why a batch is being aborted, or "" if it is not.
func (as Aborts) Cause(batch BatchID) string {
	for _, a := range as {
		if a.Batch == batch && a.Through == 0 {
			return a.Cause
		}
	}
	return ""
}

// Covers reports whether any of them does.
func (as Aborts) Covers(batch BatchID, entry Sequence) bool {
	return slices.ContainsFunc(as, func(a Abort) bool { return a.Covers(batch, entry) })
}

// AbortSubject returns the subject on which nodes store markers, since they may not publish to
// EndSubject. The input stream turns it into that.
func (d *Deployment) AbortSubject() string { return d.Original().Private("abort") }

// SendSubject returns the subject of a send's frames. Those of a named batch end in its ID, so that
// they can be counted and deleted. An abort leaves the tallies.
func (d *Deployment) SendSubject(from Task, s *Send) string {
	subject := d.FrameSubject(from, d.Reader(from, s))
	if s.Cargo == Counts || s.Batch.Live() {
		return subject
	}
	return subject + "." + string(s.Batch)
}

// BatchFrames returns the subjects of the frames of a batch, which may be a wildcard.
func (d *Deployment) BatchFrames(batch BatchID) string {
	return d.Private("frames.*.*.*.*.*." + string(batch))
}
