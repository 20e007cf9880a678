package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/deploy"
	"github.com/riffle/riffle/internal/wire"
)

// describeSources returns a line for each stream that a deployment reads.
func describeSources(result *deploy.Result, graph *dataflow.Graph) (lines []string) {
	for left := slices.Clone(result.Sources); len(left) > 0; {
		first := left[0]
		var subjects []string
		left = slices.DeleteFunc(left, func(s wire.Source) bool {
			same := s.Input == first.Input && s.Stream == first.Stream
			if same {
				subjects = append(subjects, cmp.Or(s.AsWritten(), "all subjects"))
			}
			return same
		})
		in, reader := graph.Inputs[first.Input], "it"
		if in.Name != "" {
			reader = "its input " + in.Name
		}
		switch {
		case in.Live.Bucket != "":
			lines = append(lines, fmt.Sprintf("%s reads the bucket %s", reader, in.Live.Bucket))
		case first.Table:
			lines = append(lines, fmt.Sprintf("%s reads the table in the stream %s", reader, first.Stream))
		default:
			lines = append(lines, fmt.Sprintf("%s reads %s from the stream %s%s", reader, listSome(subjects), first.Stream, describeStart(&first, result.Outcome)))
		}
	}
	return lines
}

func describeStart(s *wire.Source, outcome deploy.Outcome) string {
	switch {
	case outcome != deploy.Created || s.Last == 0:
		return ""
	case s.After >= s.Last:
		return ", starting with the next message"
	}
	return fmt.Sprintf(", starting at message %d of %d", s.After+1, s.Last)
}

func listSome(names []string) string {
	const most = 4
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most-1], ", "), len(names)-most+1)
	}
	return strings.Join(names, ", ")
}

// describeResults returns a line that says where a deployment's live results go.
func describeResults(d *wire.Deployment, graph *dataflow.Graph) string {
	what, output := "its results go", wire.DefaultOutput
	if graph.Output.Updates() {
		what = "the changes to its table go"
	}
	if graph.Output.Labelled {
		output = "*"
	}
	places := fmt.Sprintf("%s and the stream %s", d.Public("results."+output), d.ResultsStream())
	if graph.Output.KV != "" {
		places += ", and to the bucket " + graph.Output.KV
	}
	if graph.Output.Subject != "" {
		places += ", and to " + graph.Output.Subject
	}
	return fmt.Sprintf("%s to %s; `riffle results %s --follow` prints them", what, places, d.Name)
}
