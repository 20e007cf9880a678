package wire

import (
	"encoding/hex"
	"slices"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
)

// sample is a value of one stored format.
type sample struct {
	name    string
	value   any
	encoded []byte
	decode  func([]byte) (any, error)
	// open says that the format ends in bytes that it does not count.
	open bool
	// lossy says that format 1 has a field in it which is no longer read, or written.
	lossy bool
}

func (s sample) asLossy() sample {
	s.lossy = true
	return s
}

func sampleOf[T Stored](name string, v *T) sample {
	return sample{name: name, value: v, encoded: Marshal(1, v), decode: func(data []byte) (any, error) { return Decode[T](data) }}
}

func deploymentSample(d *Deployment) sample {
	return sample{name: "deployment", value: d, encoded: d.Encode(), decode: func(data []byte) (any, error) { return DecodeDeployment(data) }}
}

const noon record.Instant = 1_772_366_400_000_000_000

// samples are the values whose bytes testdata/version1.txt has.
func samples() []sample {
	admission := Admission{Batch: "b1", Of: 2, Heard: noon, Ended: true, Expires: noon + 1, Failure: "gave up", Inherited: true,
		Parts: []Part{{Number: 2, Seen: []Span{{0, 3}, {5, 6}}, Marked: true, Count: 24, Balance: 1<<64 - 1, Signed: true}}}
	progress := Progress{Batch: "b1", Read: 9, Of: 2, Marked: []int{2}}
	tally := &Tally{Totals: Totals{Read: 70000, Rejected: 2, Late: 1, Results: 300}, Outputs: []string{"all"},
		Counters: []CounterValues{{Values: [][]byte{{4}}, Counts: []int64{3}, Other: 1}},
		Fields:   []Fields{{Met: []bool{true, false}, Names: []string{"url"}}}, Balance: 5, Failure: "gave up"}
	blob := Blob{Subject: "_riffle.id.blob", First: 4, Frames: 2}
	chunk := format.Chunk{Source: "sales.csv", Line: 2, Refusal: "too large", Data: []byte("a;1,5\n"), Dialect: format.Dialect{
		Format: format.CSV, Encoding: "latin1", Header: []string{"k", "v"}, Separator: ';', Decimal: ',', MixedMarks: true}}
	return []sample{
		sampleOf("commit", &Commit{Task: Task{1, 3}, Number: 7, Position: 300, Emitted: 2, Epoch: 1, Watermark: record.Earliest,
			Sends: []Send{{Cargo: Rejects, Batch: "b1", Partition: 5, Bytes: 900, Stream: 1, Frames: []Sequence{8, 9}}, {Inline: [][]byte{{1, 2}}}},
			Ended: []End{{"b0", true}}, Floor: []Sequence{8, 0}, StoredBytes: 1 << 33, Totals: tally.Totals,
			Recovery: Recovery{Checkpoint: blob, Replay: 200, Needs: []Sequence{6}, JobBytes: 1 << 20, StateBytes: 500},
			Lane: &Lane{Source: 11, ReadUntil: noon, Batches: []Admission{admission},
				Clock: Clock{Fed: true, Idle: true, High: noon - 1, Newest: noon + 1, Heard: noon}},
			Account: &Account{Live: []byte("{}"), Open: []Progress{progress}}}),
		sampleOf("checkpoint", &Checkpoint{Number: 7, Admissions: []Admission{admission}, Position: 300, Epoch: 1, Watermark: noon,
			Senders:   []Sender{{Number: 4, Epoch: 1, Watermark: record.Latest, Floor: []Sequence{8}, ReadUntil: noon}},
			Batches:   []OpenBatch{{Batch: "b1", EndedBy: []int{1}, Failed: true, Tally: tally, Heard: noon, Expires: noon + 1, Progress: progress}},
			Published: 12, Live: &Tally{}}).asLossy(),
		deploymentSample(&Deployment{Format: 1, Name: "pages", ID: "id", Fingerprint: "f00d", Files: blob, Lanes: 4, Stages: 2, Partitions: 8,
			Sources: []Source{{Input: 1, Stream: "WEB", Subject: "web.>", Created: int64(noon), After: 10, Last: 20, Cuts: []Cut{{"web.eu", 12}}}},
			Lineage: "first", MostLanes: 6, After: 30, Cuts: []Cut{{"riffle.pages.in", 31}}, Inherited: blob, Published: 40,
			Retired: &Deployment{ID: "first"}, Next: &Deployment{ID: "next"}, Ending: true,
			Replicas: 3, FrameStreams: 2, MessageBytes: 1 << 19, Ready: true, Failure: "stopped"}),
		sampleOf("tally", tally).asLossy(),
		sampleOf("lease", &Lease{Maps: true, Reduces: true, Jobs: map[string][]Task{"id": {{0, 0}, {2, 1}}}, Lacks: map[string]string{"other": "the Go function f"}}),
		sampleOf("receipt", &Receipt{Of: 2, Count: 24, Digest: Digest(&Header{Input: "sales", Seq: 3}, &chunk)}),
		{name: "chunk", value: chunk, encoded: EncodeChunk(&chunk), open: true, decode: func(data []byte) (any, error) { return DecodeChunk(data, new([]byte)) }},
		frameSample(),
	}
}

// frameSample holds a block of entries, whose own encoding the tests of their writer pin.
func frameSample() sample {
	block, _ := hex.DecodeString("00c40102c4010000c404057de702c4010100c4020602c4010200c40b078196013030372e353000c4010300c40b089898b5d9b3d680" +
		"008000c4010400c4050961010100c4010502c4026200c4010600c4060a0781140200c4010700c4090b096b000781140200c40108")
	return sample{name: "frame", value: block, encoded: slices.Collect(Frames(1, block, len(block)))[0], decode: func(frame []byte) (any, error) {
		block, _, err := new(Joiner).Add(frame)
		return block, err
	}}
}
