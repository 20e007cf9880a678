package cli

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/hint"
	"github.com/riffle/riffle/internal/output"
	"github.com/riffle/riffle/internal/wire"
)

func rejectsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "rejects NAME", Short: "Print a job's rejected and late records, as JSON Lines",
		Long:    "Print a job's rejected and late records, as JSON Lines. A batch's are stored when it ends.",
		Example: "  riffle rejects sales --batch may --records > mend.csv",
		Args:    needs("a deployed job", 1)}
	server := addConnection(cmd)
	follow := cmd.Flags().BoolP("follow", "f", false, "go on printing rejects as they come")
	batch := cmd.Flags().String("batch", "", "print only those of the batch with this `ID`")
	source := cmd.Flags().String("source", "", "print only those that came from this file or subject, as their `source` has it")
	records := cmd.Flags().Bool("records", false, "print the records alone, under a table's header, to be mended and sent again")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return server.withJob(cmd, args[0], func(store broker.Store) error {
			out := &recordPrinter{Writer: bufio.NewWriter(output.ForTerminal(os.Stdout))}
			err := eachResult(cmd.Context(), store, resultRange{tokens: "rejects", follow: *follow}, func(r *wire.Result) error {
				if *batch != "" && r.Batch != wire.BatchID(*batch) {
					return nil
				}
				switch reject, err := wire.ParseReject(r.Data); {
				case err != nil || *source != "" && reject.Source != *source:
					return err
				case *records:
					return out.print(reject)
				}
				_, err := out.Write(append(r.Data, '\n'))
				return err
			}, out.Flush)
			err = errors.Join(err, out.Flush())
			if out.rows > 0 {
				say("note: %s of the kind `row` left out, since a reduce step made them", hint.Plural(out.rows, "reject"))
			}
			return err
		})
	}
	return cmd
}

// recordPrinter prints rejected records as one file that their job can read.
type recordPrinter struct {
	*bufio.Writer
	first *wire.Reject
	// rows counts the rejects that are no input records.
	rows int64
}

func (p *recordPrinter) print(r *wire.Reject) error {
	text := r.Record
	switch {
	case r.Format == "":
		text = strings.TrimSuffix(text, "\n") + "\n"
	case r.Format == format.Protobuf && r.Message > 0:
		// One from a file has its length already.
		text = string(binary.AppendUvarint(nil, uint64(len(text)))) + text
	}
	switch {
	case r.Kind == wire.RejectRow:
		p.rows++
		return nil
	case p.first == nil:
		p.first = r
		if r.Header != "" {
			text = r.Header + "\n" + text
		}
	case r.Header != p.first.Header || r.Format != p.first.Format:
		return fmt.Errorf("the rejects from %s and from %s do not have the same header or format, so one file cannot hold them; choose some with --source or --batch", p.first.Source, r.Source)
	}
	_, err := p.WriteString(text)
	return err
}
