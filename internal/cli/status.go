package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/output"
)

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status [NAME]", Short: "Show what jobs are doing, and what they wait for", Args: cobra.MaximumNArgs(1)}
	server := addConnection(cmd)
	asJSON := cmd.Flags().Bool("json", false, "print one line of JSON for each job")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		if len(names) > 0 {
			if err := checkName("a job's name", names[0]); err != nil {
				return err
			}
		}
		conn, err := server.connect()
		if err != nil {
			return err
		}
		defer conn.Close()
		if len(names) == 0 {
			if names, err = conn.JobNames(cmd.Context()); err == nil && names == nil {
				say("no job is deployed")
			}
		}
		for i := 0; i < len(names) && err == nil; i++ {
			err = printStatus(cmd.Context(), conn, names[i], *asJSON)
		}
		return err
	}
	return cmd
}

func printStatus(ctx context.Context, conn *broker.Conn, name string, asJSON bool) error {
	store, err := conn.Open(ctx, name)
	if err != nil {
		return err
	}
	plan, err := store.Plan(ctx)
	if err != nil {
		return err
	}
	s, err := inspect(ctx, store, plan)
	if err != nil {
		return err
	}
	if asJSON {
		return json.NewEncoder(os.Stdout).Encode(s)
	}
	_, err = os.Stdout.Write(s.text())
	return err
}

func (s *jobStatus) text() []byte {
	var out bytes.Buffer
	line := func(format string, args ...any) {
		out.WriteString(output.Printable(fmt.Sprintf(format, args...)) + "\n")
	}
	line("%s: %s", s.Name, s.Why)
	line("  live: %d read, %d rejected, %d late, %s", s.Live.Read, s.Live.Rejected, s.Live.Late, plural(s.Live.Results, "result"))
	if len(s.plan.Counters) > 0 {
		line("  counters: %s", s.Live.Counters)
	}
	for _, warning := range s.Live.Warnings {
		line("  warning: %s", warning)
	}
	for _, batch := range s.OpenBatches {
		line("  %s; %s read", describeBatch(&batch), plural(batch.Read, "record"))
	}
	line("  working storage: %s", humanize.IBytes(s.WorkingBytes))
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	rows := []byte("  TASK\tNODE\tBACKLOG\tWATERMARK\n")
	for _, t := range s.Tasks {
		node, backlog, watermark := "-", "-", "-"
		if t.Node != "" {
			node = output.Printable(t.Node)
		}
		if t.lane {
			backlog = fmt.Sprint(t.Backlog)
		}
		if t.Watermark != nil {
			watermark = t.Watermark.Format(time.RFC3339)
		}
		if t.Idle {
			watermark += " (idle)"
		}
		rows = fmt.Appendf(rows, "  %s\t%s\t%s\t%s\n", output.Printable(t.Task), node, backlog, watermark)
	}
	_, _ = table.Write(rows) // a buffer takes all
	_ = table.Flush()
	return out.Bytes()
}
