package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/output"
	"github.com/riffle/riffle/internal/status"
)

const watchEvery = time.Second

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status [NAME]", Short: "Show what jobs are doing, and what they wait for", Args: cobra.MaximumNArgs(1)}
	server := addConnection(cmd)
	asJSON := cmd.Flags().Bool("json", false, "print one line of JSON for each job")
	watch := cmd.Flags().BoolP("watch", "w", false, "print it again every second, until stopped")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		if len(names) > 0 {
			if err := checkName("a job's name", names[0]); err != nil {
				return err
			}
		}
		// A watch tells of an outage at once, and outlasts it by asking again.
		server.options.Patient = !*watch
		conn, err := server.connect()
		if err != nil {
			return err
		}
		defer conn.Close()
		view := &statusView{conn: conn, observer: status.NewObserver(conn), names: names, asJSON: *asJSON}
		if *watch {
			return untilStopped(cmd.Context(), view.watch(cmd.Context()))
		}
		text, err := view.render(cmd.Context())
		if errors.Is(err, broker.ErrAway) {
			say("%s; waiting for it", err)
			view.waits = true
			text, err = view.render(cmd.Context())
		}
		if err == nil && len(text) == 0 {
			say(noJobs)
		} else if err == nil {
			_, err = os.Stdout.Write(text)
		}
		return err
	}
	return cmd
}

const noJobs = "no job is deployed"

// statusView shows one job, or with no names all.
type statusView struct {
	conn     *broker.Conn
	observer *status.Observer
	names    []string
	asJSON   bool
	// waits is set to sit out an outage for as long as the connection is patient.
	waits bool
	// earlier are the jobs as they were last shown, by deployment, for their rates.
	earlier map[string]sighting
}

func (v *statusView) jobs(ctx context.Context) (jobs []*status.Job, err error) {
	if v.waits {
		return v.look(ctx)
	}
	err = v.conn.UnlessAway(ctx, func(ctx context.Context) (err error) {
		jobs, err = v.look(ctx)
		return err
	})
	return jobs, err
}

func (v *statusView) look(ctx context.Context) ([]*status.Job, error) {
	if len(v.names) == 0 {
		return v.observer.All(ctx)
	}
	job, err := v.observer.Job(ctx, v.names[0])
	return []*status.Job{job}, err
}

func (v *statusView) render(ctx context.Context) ([]byte, error) {
	jobs, err := v.jobs(ctx)
	if err != nil {
		v.earlier = nil
		return nil, err
	}
	var out bytes.Buffer
	seen := map[string]sighting{}
	for i, job := range jobs {
		if v.asJSON {
			if err := json.NewEncoder(output.Harmless(&out)).Encode(job); err != nil {
				return nil, err
			}
			continue
		}
		if i > 0 {
			out.WriteByte('\n')
		}
		now := sighting{job, time.Now()}
		if job.State == status.Unknown {
			now.write(&out, sighting{})
		} else {
			now.write(&out, v.recently(job.Deployment.ID))
			seen[job.Deployment.ID] = now
		}
	}
	v.earlier = seen
	return out.Bytes(), nil
}

// recently returns a deployment as it was last shown, unless a rate since then would be an average over an outage.
func (v *statusView) recently(id string) sighting {
	const longestGap = 5 * watchEvery
	earlier := v.earlier[id]
	if gap := time.Since(earlier.at); gap > longestGap || gap > v.conn.BackFor() {
		return sighting{}
	}
	return earlier
}

// watch redraws a terminal, and appends to anything else. Only a name that is wrong from the start ends it.
func (v *statusView) watch(ctx context.Context) error {
	var said string
	for first := true; ; first = false {
		text, err := v.render(ctx)
		if ctx.Err() != nil || first && errors.Is(err, broker.ErrNoJob) {
			return err
		}
		var problem string
		if err != nil {
			problem = fmt.Sprintf("cannot read the status: %s", err)
		} else if len(text) == 0 {
			problem = noJobs
		}
		if width, height, err := term.GetSize(int(os.Stdout.Fd())); err == nil && !v.asJSON {
			text, said = screenful(text, width, height), ""
		} else if !first && !v.asJSON && len(text) > 0 {
			text = append([]byte("\n"), text...)
		}
		if _, err := os.Stdout.Write(text); err != nil {
			return err
		}
		if problem != "" && problem != said {
			say("%s", problem)
		}
		said = problem
		if err := broker.Sleep(ctx, watchEvery); err != nil {
			return err
		}
	}
}
