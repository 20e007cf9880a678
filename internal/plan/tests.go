package plan

import "github.com/riffle/riffle/internal/record"

// Test is one of a job's `tests`.
type Test struct {
	Name string
	// Line is where the job file has it.
	Line    int
	Live    bool
	Samples []Sample
	// Messages follow the samples.
	Messages []Message
	// Want is nil if the rows are not compared.
	Want []Wanted
	// Summary is null if that is not compared.
	Summary record.Value
	// Counters are the names of those in Summary, each as a Text.
	Counters []Arg
}

// Sample is some of a test's records: a file, or a text from the job file.
type Sample struct {
	// Input is an index into the job's inputs.
	Input int
	// File is a path as the job writes it, or empty.
	File string
	// Text is one record as JSON if IsJSON is set, and otherwise lines in the input's format.
	Text   []byte
	IsJSON bool
	// Line is where Text starts in the job file.
	Line int
}

// Message is one that a test's job reads as from a stream.
type Message struct {
	Subject string
	Headers map[string][]string
	// Data is one record as JSON if IsJSON is set, and otherwise the payload.
	Data   []byte
	IsJSON bool
	Line   int
}

// Wanted is a row that a test expects, or some of its fields.
type Wanted struct {
	Row  record.Value
	Line int
}
