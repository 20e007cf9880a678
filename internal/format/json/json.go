// Package json is the formats json and jsonl. A record is checked whole, even where the job reads
// only a part of it, and numbers keep their spelling.
package json

import "github.com/riffle/riffle/internal/format"

// Lines describes jsonl. A source that turns out to be a document gives chunks of json.
func Lines() format.Description {
	return format.Description{
		Name: format.JSONL, Doc: "JSON Lines: one object a line.",
		Extensions:   []string{".jsonl", ".ndjson", ".jsonlines", ".ldjson"},
		Split:        splitLines,
		JudgeMessage: judgeMessage,
		NewReader:    newLinesReader,
		NewEncoder:   func(format.WriteOptions) format.Encoder { return encoder{} },
		Alias:        "ndjson",
		// Only the braces are looked at, so that a line costs a copy.
		AcceptsJSON: hasBraces,
	}
}

// Document describes json. A source that turns out to hold JSON Lines gives chunks of jsonl.
func Document() format.Description {
	return format.Description{
		Name: format.JSON, Doc: "An array of objects, one object, or several in a row.",
		Extensions:  []string{".json"},
		Split:       split,
		InArrays:    true,
		NewReader:   newDocumentReader,
		NewEncoder:  func(format.WriteOptions) format.Encoder { return encoder{asArray: true} },
		AcceptsJSON: isRow,
	}
}
